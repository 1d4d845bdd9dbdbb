#include "shards/move/replica_moves.h"

#include <algorithm>

#include "core/error.h"
#include "query/rewrite/detached_parts.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"

namespace varve::shards {
namespace {

constexpr std::chrono::seconds kCoordinatorPatience{1};

std::string stamp_path(const Replica& replica) { return replica.paths.child("moved"); }

bool is_note(const std::string& name) { return name.starts_with(TablePaths::kMoveMarker); }

}  // namespace

Task<> ReplicaMoves::follow(std::shared_ptr<ReplicaMoves> moves) {
  const std::string what = "Cannot read the moves of " + moves->replica_.paths.root;
  const Event changed;
  while (true) {
    co_await retry_until_done(what, [&] { return moves->read_and_watch(changed); });
    co_await changed.wait();
    moves->outdate();
  }
}

Task<> ReplicaMoves::stamp(const Replica& replica) {
  co_await replica.require_writable();
  Coordinator& coordinator = replica.node.coordinator();
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(replica.paths.live_marker()));
  ops.push_back(ZnodeOp::create(stamp_path(replica)));
  const MultiResult creation = co_await coordinator.multi(ops);
  if (creation.ok()) co_return;
  ops.back() = ZnodeOp::set(stamp_path(replica), "");
  co_await apply_or_throw(coordinator, std::move(ops));
}

// A root that is missing may be restored, and only exists() can watch for that.
Task<> ReplicaMoves::read_and_watch(Event changed) {
  co_await replica_.node.await_registration();
  changed.reset();
  Coordinator& coordinator = replica_.node.coordinator();
  const std::optional<ZnodeStat> root = co_await coordinator.exists(replica_.paths.root, changed);
  const std::optional<std::vector<std::string>> names = co_await coordinator.children(replica_.paths.root, changed);
  const std::optional<ZnodeStat> stamp = co_await coordinator.exists(stamp_path(replica_), changed);

  const std::lock_guard lock(mutex_);
  if (root && names) moves_.is_departing = std::ranges::any_of(*names, is_note);
  if (stamp && std::exchange(stamp_zxid_, stamp->modified_zxid) != stamp->modified_zxid)
    moves_.last = std::chrono::steady_clock::now();
  if (changed.is_set()) co_return;
  outdated_at_.reset();
  became_current_.notify_all();
}

void ReplicaMoves::outdate() {
  const std::lock_guard lock(mutex_);
  const bool was_current = !outdated_at_;
  outdated_at_ = std::chrono::steady_clock::now();
  if (was_current) detached_before_ = detached_parts();
}

std::set<PartName> ReplicaMoves::detached_parts() const {
  std::set<PartName> names;
  for (const DetachedPart& part : list_detached_parts(replica_.catalog, replica_.local_id)) names.insert(part.name);
  return names;
}

Moves ReplicaMoves::get() {
  std::unique_lock lock(mutex_);
  if (!outdated_at_) return moves_;
  const auto deadline = *outdated_at_ + kCoordinatorPatience;
  if (became_current_.wait_until(lock, deadline, [this] { return !outdated_at_; })) return moves_;
  if (moves_.is_departing || std::ranges::includes(detached_before_, detached_parts()))
    return {moves_.is_departing, std::max(moves_.last, outdated_at_)};
  throw Error(ErrorCode::KEEPER_EXCEPTION,
              "{} has detached parts, and cannot ask ZooKeeper whether they are on their way to another shard. Restore "
              "ZooKeeper, or read the table itself.",
              replica_.title());
}

}  // namespace varve::shards
