#include "shards/move/move_watch.h"

#include <thread>

#include "query/table/context.h"
#include "replication/engine/replicated_table.h"
#include "replication/replica/replica.h"
#include "shards/move/departure.h"
#include "shards/move/replica_moves.h"

namespace varve::shards {
namespace {

constexpr std::chrono::seconds kDeparturePatience{5};
constexpr std::chrono::milliseconds kDeparturePoll{1};

Task<> start_following(Replica& replica, std::shared_ptr<ReplicaMoves> moves) {
  replica.scope.spawn(ReplicaMoves::follow(std::move(moves)));
  co_return;
}

[[noreturn]] void fail_departure_is_stuck(const TableState& table) {
  throw Error(ErrorCode::PART_IS_TEMPORARILY_LOCKED,
              "A move of a partition from {}.{} to another shard is unfinished, so the answer could lack its rows. "
              "Unless it is still running, repeat the ALTER TABLE ... MOVE PARTITION ... FROM SHARD statement.",
              table.database, table.name);
}

}  // namespace

void MoveWatch::stamp(const Table& table, const QueryContext& context) {
  if (Replica* replica = replica_of(table)) {
    replica->scope.block_on(ReplicaMoves::stamp(*replica), &context.execution);
  } else if (const auto* stored = dynamic_cast<const StoredTable*>(&table)) {
    const std::lock_guard lock(mutex_);
    stamps_[stored->id()] = std::chrono::steady_clock::now();
  }
}

LastMove MoveWatch::last_move(const Table& table, const QueryContext& context) {
  const auto* stored = dynamic_cast<const StoredTable*>(&table);
  if (!stored) return std::nullopt;
  Replica* replica = replica_of(table);
  const std::shared_ptr<ReplicaMoves> followed = replica ? follow(*replica) : nullptr;

  // The note first, since the stamp precedes its end.
  const auto look = [&] {
    return followed ? followed->get() : Moves{has_journaled_departure(*stored), stamp_of(stored->id())};
  };
  if (const Moves moves = look(); !moves.is_departing) return moves.last;

  const auto deadline = std::chrono::steady_clock::now() + kDeparturePatience;
  while (look().is_departing) {
    context.execution.check();
    if (std::chrono::steady_clock::now() > deadline) fail_departure_is_stuck(*stored->current_state());
    std::this_thread::sleep_for(kDeparturePoll);
  }
  fail_overtaken_by_move();
}

std::shared_ptr<ReplicaMoves> MoveWatch::follow(Replica& replica) {
  std::unique_lock lock(mutex_);
  if (std::shared_ptr<ReplicaMoves> moves = followed_[&replica].lock()) return moves;
  std::erase_if(followed_, [](const auto& entry) { return entry.second.expired(); });
  auto moves = std::make_shared<ReplicaMoves>(replica);
  followed_[&replica] = moves;
  lock.unlock();
  replica.scope.block_on(start_following(replica, moves));
  return moves;
}

// A stamp that a restart has erased was made before it.
LastMove MoveWatch::stamp_of(TableId table) {
  const std::lock_guard lock(mutex_);
  const auto found = stamps_.find(table);
  return found == stamps_.end() ? started_ : found->second;
}

void fail_overtaken_by_move() {
  throw Error(ErrorCode::UNFINISHED, "A partition moved between shards just as the query started. Run it again.");
}

}  // namespace varve::shards
