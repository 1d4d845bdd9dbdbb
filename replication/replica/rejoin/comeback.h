// replication/replica/rejoin/comeback.h: a replica that was dropped, and that UNDROP has put back in the journal.
#pragma once

#include <string>

#include "replication/async/task.h"
#include "replication/log/table_znodes.h"

namespace varve {

class Node;
struct Replica;

// Before it is put back. Throws REPLICA_ALREADY_EXISTS if another table has taken its path, or its name there.
Task<> require_free_place(Node& node, TablePaths paths, std::string name);

// Restores the table in the coordinator if its last replica was dropped too. The restore hears only the replicas that
// are back, so with `expects_others` it first gives them a few seconds.
Task<> come_back(Replica& replica, bool expects_others);

}  // namespace varve
