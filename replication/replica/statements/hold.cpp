#include "replication/replica/statements/hold.h"

#include "core/error.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kPauseLine = "inserts: paused\n";

std::string hold_text(const Replica& replica) { return fmt::format("replica: {}\n", escape_znode_name(replica.name)); }

bool is_own(const Replica& replica, const std::optional<Znode>& hold) {
  return hold && hold->data.starts_with(hold_text(replica));
}

// One that this replica left behind, in this session or an earlier one, is taken over.
Task<bool> try_to_create(Replica& replica) {
  co_await replica.require_writable();
  Coordinator& coordinator = replica.node.coordinator();
  const Event changed;
  const std::optional<Znode> hold = co_await coordinator.get(replica.paths.hold(), changed);
  if (hold && !is_own(replica, hold)) {
    co_await changed.wait();
    co_return false;
  }
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(replica.paths.live_marker()));
  if (hold) ops.push_back(ZnodeOp::remove(replica.paths.hold()));
  ops.push_back(ZnodeOp::create(replica.paths.hold(), hold_text(replica), ZnodeMode::ephemeral));
  const MultiResult result = co_await coordinator.multi(std::move(ops));
  if (result.status == MultiStatus::no_node && result.failed_op == 0) fail_table_is_gone(replica.paths);
  co_return result.ok();
}

// It also removes this replica's own hold once no statement has it, so that releasing one cannot fail.
Task<> read_hold(Replica& replica) {
  co_await replica.node.await_registration();
  Coordinator& coordinator = replica.node.coordinator();
  HoldState& state = replica.hold;
  state.changed.reset();
  std::optional<Znode> hold;
  const std::optional<ZnodeStat> stat = co_await coordinator.exists(replica.paths.hold(), state.changed);
  if (stat) hold = co_await coordinator.get(replica.paths.hold());

  const bool is_released = is_own(replica, hold) && !state.turn;
  state.exists = hold && !is_released;
  state.pauses_inserts = state.exists && hold->data.ends_with(kPauseLine);
  replica.announce();
  if (is_released) co_await apply_op(coordinator, ZnodeOp::remove(replica.paths.hold()));
}

// Without ZooKeeper nothing is known of the hold, and the statement fails for that reason.
Task<> await_while_writable(const Replica& replica, const bool& flag) {
  while (flag && replica.why_read_only().empty()) co_await replica.wait_until([&] { return !flag; }, 1s);
}

}  // namespace

Task<> keep_following_hold(Replica& replica) {
  const std::string what = "Cannot read " + replica.paths.hold();
  while (true) {
    co_await retry_until_done(what, [&] { return read_hold(replica); });
    co_await replica.hold.changed.wait();
  }
}

Task<> take_hold(Replica& replica, std::chrono::milliseconds timeout) {
  replica.hold.turn = co_await replica.hold.turns.acquire();
  try {
    for (bool is_created = false; !is_created;) is_created = co_await try_to_create(replica);
    const uint64_t end = co_await read_log_end(replica);
    co_await await_condition(replica, [&] { return replica.ledger.log_pointer() >= end; }, timeout);
  } catch (...) {
    release_hold(replica);
    throw;
  }
}

// The hold is gone if the session has expired. Then it is taken again.
Task<> pause_inserts_of_all(Replica& replica) {
  Coordinator& coordinator = replica.node.coordinator();
  const std::optional<Znode> hold = co_await coordinator.get(replica.paths.hold());
  for (bool is_there = is_own(replica, hold); !is_there;) is_there = co_await try_to_create(replica);
  co_await apply_op(coordinator, ZnodeOp::set(replica.paths.hold(), hold_text(replica) + std::string(kPauseLine)));
}

void release_hold(Replica& replica) {
  replica.hold.needs_parts = false;
  replica.hold.turn.reset();
  replica.hold.changed.set();
}

Task<> await_end_of_hold(const Replica& replica) { return await_while_writable(replica, replica.hold.exists); }

bool admits_inserts(const Replica& replica) {
  return !replica.hold.pauses_inserts && replica.ledger.queue().first_barrier() == nullptr;
}

Task<> await_admission(const Replica& replica, std::chrono::milliseconds timeout) {
  co_await await_while_writable(replica, replica.hold.pauses_inserts);
  co_await await_condition(replica, [&] { return replica.ledger.queue().first_barrier() == nullptr; }, timeout);
}

}  // namespace varve
