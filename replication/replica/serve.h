// replication/replica/serve.h: answers the requests of peers/protocol.h.
#pragma once

#include "replication/async/task.h"
#include "replication/peers/protocol.h"

namespace varve {

class Node;

Task<PeerAnswer> serve_peer(Node& node, PeerRequest request);

}  // namespace varve
