// replication/replica/rejoin/restore.h: SYSTEM RESTORE REPLICA. Writes a table's znodes anew from what its replicas
// have read.
//
// The log is first marked as lost, so that no replica reads or writes further, and then every known replica is asked.
// One transaction begins the new epoch, with an empty log; replicas that are behind adopt a peer's state, as they do
// after a trim. Every step checks the version of the marked log, so it may be cut off, or race with another restore.
#pragma once

#include <chrono>

#include "replication/async/task.h"

namespace varve {

struct Replica;

// Does nothing if the coordinator has lost nothing. Throws TOO_FEW_LIVE_REPLICAS while a replica does not answer.
Task<> restore_table(Replica& replica);

// Waits until the replica takes writes again, or is going to be rebuilt.
Task<> await_rejoining(const Replica& replica, std::chrono::milliseconds timeout);

}  // namespace varve
