#include "replication/engine/replicas_status.h"

#include <algorithm>

#include "replication/engine/replicated_table.h"
#include "replication/node/node.h"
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

}  // namespace

uint64_t delay_of(const Replica& replica) {
  for (const auto& [index, entry] : replica.ledger.queue().entries()) {
    if (entry.kind != EntryKind::merge) return std::max<int64_t>(replica.node.unix_time() - entry.create_time, 0);
  }
  return 0;
}

ReplicasStatus replicas_status(const TablesSnapshot& tables) {
  const std::vector<NamedTable> all = tables.all_tables();
  NamedReplicas replicas;
  for (const NamedTable& named : all) {
    const auto* table = dynamic_cast<const ReplicatedTable*>(named.table.get());
    if (table != nullptr) replicas.emplace_back(named.name, &table->replica());
  }
  return replicas.empty() ? ReplicasStatus() : replicas[0].second->node.scope.block_on(judge(replicas));
}

}  // namespace varve
