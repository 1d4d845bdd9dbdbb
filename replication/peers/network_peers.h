// replication/peers/network_peers.h: the Peers of a real server, which asks at kPeerEndpoint of a PeerNetwork.
#pragma once

#include <memory>

#include "replication/peers/peers.h"

namespace varve {

class PeerNetwork;

// Destroy it after its users have stopped, and before `runtime` and `network`.
std::unique_ptr<Peers> make_network_peers(Runtime& runtime, PeerNetwork& network);

}  // namespace varve
