// replication/peers/peers.h: a request to another node and its answer. peers/protocol.h gives the bytes their meaning.
//
// On a real network it is a call to kPeerEndpoint; see network_peers.h.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "replication/async/runtime.h"
#include "replication/async/task.h"

namespace varve {

inline constexpr std::string_view kPeerEndpoint = "/replication";

// Use on the loop only.
class Peers {
 public:
  virtual ~Peers() = default;

  // `address` is "host:port". Throws NETWORK_ERROR if the peer cannot be reached, refuses, or moves no byte for
  // `patience`. A request may arrive twice, and may arrive although the call failed.
  virtual Task<std::string> call(std::string address, std::string request, std::chrono::milliseconds patience) = 0;
};

}  // namespace varve
