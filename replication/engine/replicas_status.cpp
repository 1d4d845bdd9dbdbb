#include "replication/engine/replicas_status.h"

#include <algorithm>

#include "replication/engine/replicated_table.h"
#include "replication/node/node.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

constexpr uint64_t kLongestDelaySeconds = 300;

using NamedReplicas = std::vector<std::pair<QualifiedName, const Replica*>>;

Task<ReplicasStatus> judge(const NamedReplicas& replicas) {
  ReplicasStatus status;
  for (const auto& [name, replica] : replicas) {
    const uint64_t delay = delay_of(*replica);
    if (!replica->ledger.is_whole() || delay >= kLongestDelaySeconds) status.is_ok = false;
    const std::string reason = replica->why_read_only();
    status.details +=
        fmt::format("{}:\tAbsolute delay: {}.{}{}\n", name.text(), delay, reason.empty() ? "" : " Read-only: ", reason);
  }
  co_return status;
}

Task<ReplicaTotals> add_up(const NamedReplicas& replicas) {
  ReplicaTotals totals{.replicas = replicas.size()};
  for (const auto& [name, replica] : replicas) {
    const size_t queue_entries = replica->ledger.queue().entries().size();
    totals.read_only += !replica->why_read_only().empty();
    totals.longest_delay = std::max(totals.longest_delay, delay_of(*replica));
    totals.queue_entries += queue_entries;
    totals.longest_queue = std::max(totals.longest_queue, queue_entries);
    totals.lost_parts += lost_part_names(*replica).size();
  }
  co_return totals;
}

template <typename Summary>
Summary on_loop(const TablesSnapshot& tables, Task<Summary> (*summarize)(const NamedReplicas&)) {
  const std::vector<NamedTable> all = tables.all_tables();
  NamedReplicas replicas;
  for (const NamedTable& named : all) {
    const auto* table = dynamic_cast<const ReplicatedTable*>(named.table.get());
    if (table != nullptr) replicas.emplace_back(named.name, &table->replica());
  }
  return replicas.empty() ? Summary() : replicas[0].second->node.scope.block_on(summarize(replicas));
}

}  // namespace

uint64_t delay_of(const Replica& replica) {
  for (const auto& [index, entry] : replica.ledger.queue().entries()) {
    if (entry.kind != EntryKind::merge) return std::max<int64_t>(replica.node.unix_time() - entry.create_time, 0);
  }
  return 0;
}

ReplicasStatus replicas_status(const TablesSnapshot& tables) { return on_loop(tables, judge); }

ReplicaTotals replica_totals(const TablesSnapshot& tables) { return on_loop(tables, add_up); }

}  // namespace varve
