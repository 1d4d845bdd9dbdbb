#include "shards/read/serving/freshness.h"

#include "replication/engine/replicated_table.h"
#include "replication/node/node.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/statements.h"

namespace varve::shards {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kCoordinatorPatience = 1s;
constexpr std::chrono::milliseconds kFirstPatience = 1s;  // While another replica may do better.
constexpr std::chrono::milliseconds kLastPatience = 5s;

// Outlives the statement if the coordinator hangs.
struct LogEnd {
  std::optional<uint64_t> entries;
  Event is_known;
};

Task<> ask_coordinator(const Replica& replica, std::shared_ptr<LogEnd> end) {
  try {
    end->entries = co_await read_log_end(replica);
  } catch (const Error&) {
    end->entries.reset();
  }
  end->is_known.set();
}

Task<> catch_up(Replica& replica, Freshness freshness) {
  const auto end = std::make_shared<LogEnd>();
  if (replica.node.has_coordinator() && replica.node.is_registered()) {
    replica.scope.spawn(ask_coordinator(replica, end));
    co_await end->is_known.wait_for(kCoordinatorPatience);
  }
  const bool is_first_choice = freshness == Freshness::whole_log;
  if (is_first_choice && !end->entries) {
    throw Error(ErrorCode::ALL_REPLICAS_ARE_STALE, "{} cannot ask ZooKeeper whether it is current.", replica.title());
  }
  const uint64_t entries = end->entries.value_or(replica.log_head.entries);
  const auto has_all = [&] { return replica.ledger.has_done_before(entries); };
  const bool is_current = co_await replica.wait_until(has_all, is_first_choice ? kFirstPatience : kLastPatience);
  if (is_current) co_return;
  throw Error(ErrorCode::ALL_REPLICAS_ARE_STALE, "{} lacks rows that were committed. {}", replica.title(),
              why_behind(replica));
}

}  // namespace

bool require_freshness(const Table& table, Freshness freshness, QueryContext& context) {
  const auto* replicated = dynamic_cast<const ReplicatedTable*>(&table);
  if (!replicated || freshness == Freshness::any) return false;
  Replica& replica = replicated->replica();
  replica.scope.block_on(catch_up(replica, freshness), &context.execution);
  context.renew_snapshot();
  return true;
}

}  // namespace varve::shards
