// replication/replica/rejoin/standing.h: what a replica keeps in its journal for the day that the coordinator loses
// the table: the epochs of its log, and where the other replicas are.
#pragma once

#include <chrono>
#include <optional>

#include "replication/async/task.h"
#include "replication/log/lineage.h"
#include "storage/catalog/random_id.h"

namespace varve {

class Catalog;
struct Replica;

Epochs load_epochs(const Catalog& catalog, TableId table);
Task<> save_epochs(Replica& replica, Epochs epochs);

// With no mark.
Standing standing_of(const Replica& replica);

// Makes all that the replica has read durable. The mark is of the entry before `end`, or else of the last.
Task<Standing> durable_standing(Replica& replica, uint64_t end);

// The peer's standing_of(), or with an `end` its durable_standing(). Nothing if its server does not have the replica.
Task<std::optional<Standing>> ask_standing(const Replica& replica, std::string name, KnownReplica peer, uint64_t end,
                                           std::chrono::milliseconds patience);

// A restore no longer waits for that replica.
Task<> forget_replica(Replica& replica, std::string name);

Task<> keep_remembering_peers(Replica& replica);

}  // namespace varve
