// replication/peers/network/dial.h: opens a connection to another node, up to the point where both are proved.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/net/transport.h"
#include "replication/peers/network/proof.h"
#include "replication/peers/peer_network.h"

namespace varve::peer {

struct Dialed {
  std::unique_ptr<Transport> transport;
  Keys keys;
};

// `tls` is null for a plain connection. Each step may take the options' patience. Throws PeerFailure.
Dialed dial(const std::string& address, std::string_view secret, const TlsContext* tls, const CallOptions& options);

}  // namespace varve::peer
