// shards/move/move_watch.h: what this node knows of the moves into and out of its tables, for the queries that read
// them.
//
// A query would count moved rows twice, or miss them, if the source's snapshot were from between steps 2 and 4 of
// hand_over.h, or if step 3 fell between the snapshots of the two shards. The note of the departure shows the first.
// For the second, the target is stamped between steps 2 and 3, and the source between 3 and 4, so the shard with the
// later snapshot has a stamp that is newer than the query.
//
// A plain table's stamp is a time in memory. A replicated one's is the znode `moved`, which a replica watches, with the
// notes, from its first read on. ZooKeeper sets off a watch before it shows any later entry of the log.
//
// Thread-safe.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "query/table/table.h"
#include "storage/catalog/random_id.h"

namespace varve {
struct Replica;
}

namespace varve::shards {

class ReplicaMoves;

// No earlier than a table's last stamp, by this node's clock. Nothing if it is known to have none.
using LastMove = std::optional<std::chrono::steady_clock::time_point>;

class MoveWatch {
 public:
  void stamp(const Table& table, const QueryContext& context);

  // Call it after the snapshot was taken. If rows of the table are on their way to another shard it waits, and then
  // throws UNFINISHED if they have arrived, or else PART_IS_TEMPORARILY_LOCKED.
  LastMove last_move(const Table& table, const QueryContext& context);

 private:
  std::shared_ptr<ReplicaMoves> follow(Replica& replica);
  LastMove stamp_of(TableId table);

  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::map<TableId, std::chrono::steady_clock::time_point> stamps_;
  std::map<const Replica*, std::weak_ptr<ReplicaMoves>> followed_;
};

// Throws UNFINISHED, which has the query planned again. See query/replanning.h.
[[noreturn]] void fail_overtaken_by_move();

}  // namespace varve::shards
