// shards/write/receiver.h: a replica's part in an INSERT into a Distributed table. See protocol.h.
//
// Its share goes through the same defaults, constraints, views and commit as the rows of any INSERT into the table.
#pragma once

namespace varve {
class IncomingCall;
}

namespace varve::shards {

class MoveWatch;

class StatementHost;

// Serves a call to kInsertPath.
void receive_share(IncomingCall& call, StatementHost& host, MoveWatch& moves);

}  // namespace varve::shards
