// shards/move/departure.h: the note that some detached parts of a table are on their way to another shard.
//
// It is written by the commit that detaches them, and erased by the one that lets them go. A plain table keeps it in
// the journal and a replicated one in ZooKeeper, so any replica that has the parts can finish the move.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "query/engines/merge_tree_base.h"
#include "query/rewrite/hold.h"

namespace varve {
struct Replica;
}

namespace varve::shards {

struct Departure {
  std::string id;  // Random. The target remembers it as a lasting token, so it stores the rows once.
  std::string cluster;
  uint32_t to_shard = 0;
  std::vector<PartName> parts;
};

Replica* replica_of(const Table& table);  // Null unless it is replicated.

// For a table that is not replicated: whether a departure was begun and not ended.
bool has_journaled_departure(const StoredTable& table);

// A hold on the table that is being left, whose commits also write the note. For one thread.
class DepartureHold {
 public:
  DepartureHold(MergeTreeBase& table, const QueryContext& context);

  // Sees all that was committed before the hold was taken.
  const QueryContext& context() const { return context_; }
  TableHold& held() { return *hold_; }

  std::vector<Departure> pending() const;  // Those that were begun and not ended.

  // As TableHold::commit(). The first detaches the parts, and the second drops them.
  [[nodiscard]] bool begin(const Departure& departure);
  void end(const Departure& departure);

 private:
  MergeTreeBase& table_;
  QueryContext context_;
  std::unique_ptr<TableHold> hold_;
};

}  // namespace varve::shards
