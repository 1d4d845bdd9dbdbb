// server/ports/fetch_port.h: the port on which nodes that know the cluster secret call each other.
#pragma once

#include <string_view>

#include "server/http/exchange.h"

namespace varve {

class HttpPeerNetwork;
class PeerNetwork;
class Replication;

// Lets a caller prove that it knows `secret`, and then hands its connection to `network`.
void serve_peer(http::Exchange& exchange, std::string_view secret, HttpPeerNetwork& network);

void route_replication(PeerNetwork& network, Replication& replication);

}  // namespace varve
