#include "ddl/healing/healer.h"

#include "core/log.h"
#include "ddl/create_table.h"
#include "ddl/healing/rebuild.h"
#include "ddl/views/pending_view.h"
#include "replication/node/node.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kPauseBetweenRounds = 1s;

}  // namespace

Task<> Healer::run() {
  const std::function<Task<>()> round = [this] { return do_round(); };
  while (true) {
    co_await retry_until_done("Cannot mirror this node's catalog in ZooKeeper", round);
    co_await requested_.wait_for(kPauseBetweenRounds);
  }
}

Task<> Healer::do_round() {
  if (!node_.is_registered()) {
    mirror_.forget();
    is_failing_ = false;
  }
  co_await node_.await_registration();
  const bool is_requested = requested_.is_set();
  requested_.reset();
  const uint64_t round = ++started_rounds_;
  try {
    co_await mirror_.recover();
    co_await do_chores();
    co_await mirror_.update(/*only_tables=*/!is_requested);
  } catch (...) {
    mirror_.forget();
    is_failing_ = true;
    round_ended_.pulse();
    throw;
  }
  is_failing_ = false;
  last_good_round_ = round;
  round_ended_.pulse();
}

// The trouble of one table must not stop the mirror, for which the DDL queue waits.
Task<> Healer::do_chores() {
  Execution execution(node_.resources.pool, 1);
  const QueryContext context(tables_, execution, {}, {});
  try {
    co_await settle_pending_views(node_.coordinator(), context);
    const std::vector<QualifiedName> discarded = discarded_replicas(*tables_.snapshot());
    if (!discarded.empty()) co_await on_worker([&] { tables_.drop_tables(discarded, /*if_exists=*/true, context); });
    co_await rebuild_diverged_replicas(node_, tables_);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED || error.code() == ErrorCode::KEEPER_EXCEPTION) throw;
    if (std::exchange(chore_failure_, error.message()) != error.message())
      log::warning("Cannot tidy this node's tables: {} Trying again.", error.message());
  }
}

Task<> Healer::await_round() {
  const uint64_t wanted = started_rounds_ + 1;
  requested_.set();
  while (last_good_round_ < wanted) co_await round_ended_.wait();
}

Task<> Healer::try_await_round(std::chrono::milliseconds patience) {
  const uint64_t wanted = started_rounds_ + 1;
  requested_.set();
  for (bool in_time = true; in_time && last_good_round_ < wanted && !is_failing_;) {
    in_time = co_await round_ended_.wait_for(patience);
  }
}

}  // namespace varve
