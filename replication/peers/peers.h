// replication/peers/peers.h: a request to another node and its answer. peers/protocol.h gives the bytes their meaning.
//
// On a real network a request is `POST /replication` to the fetch port, with `Authorization: Bearer <cluster secret>`.
// Status 200 carries the answer, and any other status carries the text of an error.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "replication/async/runtime.h"
#include "replication/async/task.h"

namespace varve {

inline constexpr std::string_view kPeerEndpoint = "/replication";
inline constexpr size_t kMaxPeerRequestBytes = size_t{16} << 20;

// Use on the loop only.
class Peers {
 public:
  virtual ~Peers() = default;

  // `address` is "host:port". Throws NETWORK_ERROR if the peer cannot be reached, refuses, or moves no byte for
  // `patience`. A request may arrive twice, and may arrive although the call failed.
  virtual Task<std::string> call(std::string address, std::string request, std::chrono::milliseconds patience) = 0;
};

// Keeps connections open between calls. Destroy it after its users have stopped and before `runtime`.
std::unique_ptr<Peers> make_http_peers(Runtime& runtime, std::string cluster_secret);

}  // namespace varve
