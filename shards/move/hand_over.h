// shards/move/hand_over.h: a move of a partition, on a replica of the shard that it leaves.
//
//   1. The target stages the rows of the partition's present parts, as it would an INSERT's. Queries still read them
//   here.
//   2. One commit here detaches those parts, and notes the departure.
//   3. The target commits, with the note's id as a lasting token.
//   4. One commit here drops the parts and the note.
//
// So the rows are always on disk, and never in both tables. The next move repeats 1, 3 and 4 for a note that it finds.
// The table is held throughout. INSERTs go on, and their rows stay. move_watch.h keeps queries exact.
#pragma once

#include "shards/cluster.h"
#include "sql/ast/definition.h"

namespace varve {
struct QueryContext;
}

namespace varve::shards {

class Service;

struct PartitionMove {
  std::string cluster;
  ast::TableName table;  // On each shard.
  ast::AlterCommand command;
};

// Throws INVALID_SHARD_ID if the cluster has none.
const Shard& shard_numbered(const Cluster& cluster, uint32_t number);

// False, with nothing moved, if an earlier move is unfinished and this replica lacks its parts.
[[nodiscard]] bool hand_over(const PartitionMove& move, Service& service, const QueryContext& context);

// Erases the notes whose parts this replica lacks, and leaves all parts as they are.
void give_up_departures(const PartitionMove& move, const QueryContext& context);

}  // namespace varve::shards
