// shards/move/replica_moves.h: what ZooKeeper says of one replicated table's moves, kept current by a watch.
//
// Thread-safe.
#pragma once

#include <condition_variable>
#include <set>

#include "replication/async/event.h"
#include "shards/move/move_watch.h"
#include "storage/catalog/part_name.h"

namespace varve::shards {

struct Moves {
  bool is_departing = false;
  LastMove last;
};

class ReplicaMoves {
 public:
  explicit ReplicaMoves(Replica& replica) : replica_(replica) {}

  // For the replica's scope. It keeps `moves` alive and current until that ends.
  static Task<> follow(std::shared_ptr<ReplicaMoves> moves);

  static Task<> stamp(const Replica& replica);

  // Waits briefly while ZooKeeper is being asked. Without its answer this gives the last one, unless parts have been
  // detached since: they may be a move's, so it throws KEEPER_EXCEPTION.
  Moves get();

 private:
  Task<> read_and_watch(Event changed);
  void outdate();
  std::set<PartName> detached_parts() const;

  Replica& replica_;
  std::mutex mutex_;
  std::condition_variable became_current_;
  Moves moves_;
  int64_t stamp_zxid_ = 0;
  LastMove outdated_at_ = std::chrono::steady_clock::now();  // Nothing while moves_ is current.
  std::set<PartName> detached_before_;                       // At the last time that it was.
};

}  // namespace varve::shards
