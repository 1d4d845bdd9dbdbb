// replication/replica/rejoin/continuity.h: keeps a replica from going on with a log that is not the one it has read.
//
// A replica that finds the log short of what it, or a peer, has read marks the log as lost, which stops all replicas.
// One that has diverged sets `has_diverged`, and reads no further. In both cases these functions throw.
#pragma once

#include "replication/log/table_znodes.h"

namespace varve {

struct Replica;

// Before the replica becomes active in a session.
Task<> verify_log(Replica& replica);

// For a head that has other epochs than the replica, or fewer entries than it has read.
Task<> follow_epochs(Replica& replica, LogHead head);

// Whether the coordinator lacks a znode of the table, commits that this replica or a peer that answers has read, or
// an entry that no replica has read.
Task<bool> has_lost_data(const Replica& replica);

[[noreturn]] void fail_diverged(Replica& replica);

}  // namespace varve
