#include "replication/replica/rejoin/comeback.h"

#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/membership.h"
#include "replication/replica/rejoin/continuity.h"
#include "replication/replica/rejoin/restore.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 5s;
constexpr auto kPause = 50ms;

// One that does not answer is left to the restore, which names it.
Task<bool> are_peers_back(const Replica& replica) {
  const KnownReplicas known = standing_of(replica).known;
  try {
    for (const auto& peer : known) {
      if (peer.second.is_dropped()) continue;
      const std::optional<Standing> standing = co_await ask_standing(replica, peer.first, peer.second, 0, kPatience);
      if (!standing) co_return false;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) throw;
  }
  co_return true;
}

// A replica has forgotten the peers that were dropped before it. So one that lacks parts lets those go first.
Task<> await_others(const Replica& replica) {
  const Clock& clock = replica.node.runtime.clock;
  const auto deadline = clock.monotonic() + kPatience;
  while (clock.monotonic() < deadline) {
    const bool needs_restore = co_await has_lost_data(replica);
    if (!needs_restore) co_return;
    const bool are_back = co_await are_peers_back(replica);
    if (are_back && replica.ledger.has_done_before(replica.ledger.state().next_index)) co_return;
    co_await sleep_for(kPause);
  }
}

}  // namespace

Task<> require_free_place(Node& node, TablePaths paths, std::string name) {
  if (const std::shared_ptr<Replica> namesake = node.find_replica(paths.replica(name))) {
    throw Error(ErrorCode::REPLICA_ALREADY_EXISTS, "{} is now the replica {}. Drop it first.", namesake->title(),
                paths.replica(name));
  }
  if (!node.has_coordinator()) co_return;
  co_await node.require_registration(kPatience);
  const std::optional<TablePaths> present = co_await find_table_at(node.coordinator(), paths.root);
  if (!present || present->id == paths.id) co_return;
  throw Error(ErrorCode::REPLICA_ALREADY_EXISTS, "ZooKeeper has another table at {} now. Drop its replicas first.",
              paths.root);
}

Task<> come_back(Replica& replica, bool expects_others) {
  if (expects_others) co_await await_others(replica);
  co_await restore_table(replica);
  const std::function<bool()> has_rejoined = [&] { return replica.has_diverged || replica.why_read_only().empty(); };
  co_await replica.wait_until(has_rejoined, kPatience);  // One that has much to fetch goes on by itself.
}

}  // namespace varve
