// replication/replica/healing/census.h: what this replica has, and what all of a table's replicas have together.
#pragma once

#include "replication/async/task.h"
#include "replication/log/loss.h"

namespace varve {

struct Replica;

// Only `detached` and `lost`, as of the ledger's state.
Inventory list_detached(const Replica& replica);

Task<Inventory> take_inventory(Replica& replica);

// Asks every replica, also those that are inactive or have just lost their znodes. Throws NO_REPLICA_HAS_PART, with the
// cure, unless all answer.
Task<Inventory> take_census(Replica& replica);

// Copies those strays to the shelf that the queue lacks: this replica's own files, from before its journal was lost.
Task<> shelve_strays(Replica& replica);

}  // namespace varve
