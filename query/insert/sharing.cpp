#include "query/insert/sharing.h"

#include <algorithm>
#include <thread>

#include "query/engines/merge_tree_base.h"
#include "query/insert/insert_queue.h"
#include "query/insert/staged_insert.h"

namespace varve {
namespace {

using Members = std::vector<QueuedInsert*>;

// A few rows do not wait behind a bulk load.
constexpr size_t kTinyBytes = 1 << 20;

// Nobody can cancel a shared commit, so a longer wait for a quorum is left to each statement.
constexpr std::chrono::milliseconds kSharedQuorumTimeout{1000};

bool may_cancel_rows(const TableSchema& schema) {
  using Kind = CombiningPolicy::Kind;
  const Kind kind = schema.combining.kind;
  return kind == Kind::summing || kind == Kind::collapsing || kind == Kind::versioned_collapsing;
}

// The table that decides, if the INSERT can share. Else null.
MergeTreeBase* sharing_table(const StagedInsert& insert) {
  const StagedRows& first = insert.tables[0];
  const auto has_parts = [](const StagedRows& rows) { return !rows.parts.empty(); };
  if (first.kept.empty() || std::ranges::any_of(insert.tables, has_parts)) return nullptr;
  auto& table = dynamic_cast<MergeTreeBase&>(*first.table);
  if (!insert.identity || !table.committer()) return &table;

  // If its own rows cancel out, then alone it would leave its token in another table, where a retry would look.
  const bool may_move_token = !insert.identity->token.empty() && insert.tables.size() > 1 &&
                              may_cancel_rows(*table.schema_of(first.definition));
  return table.committer()->takes_sharers() && !may_move_token ? &table : nullptr;
}

QueuedInsert to_queued(const StagedInsert& insert, const Settings& settings) {
  QueuedInsert queued{insert};
  for (const StagedRows& rows : insert.tables) {
    queued.kind += fmt::format("{} {} ", rows.table_id.text(), rows.definition->version);
    queued.slices += rows.kept.size();
    for (const PartitionRows& slice : rows.kept) {
      for (const Chunk& chunk : slice.chunks) queued.bytes += chunk.byte_size();
    }
  }
  for (const std::string& listing : insert.listings) queued.kind += listing;
  queued.kind += fmt::format(" {} {}", settings.insert_quorum, queued.bytes <= kTinyBytes);
  return queued;
}

Sharer to_sharer(const StagedInsert& insert) {
  std::set<std::string> partitions;
  for (const PartitionRows& slice : insert.tables[0].kept) partitions.insert(slice.partition.id);
  return {insert.identity, {partitions.begin(), partitions.end()}};
}

// Nothing if the members had better go alone: one has rows that cannot be stored, or no part is left for the log.
std::optional<StagedInsert> write_together(const Members& members, const Execution& execution) {
  StagedInsert shared{.attempt = RandomId::generate(), .listings = members[0]->insert.listings};
  const bool has_identity =
      std::ranges::any_of(members, [](const QueuedInsert* member) { return member->insert.identity.has_value(); });
  for (const QueuedInsert* member : members) {
    for (const StagedRows& rows : member->insert.tables) add_rows(shared, rows);
    if (has_identity) shared.sharers.push_back(to_sharer(member->insert));
  }
  try {
    for (StagedRows& rows : shared.tables) {
      rows.attempt = shared.attempt;
      write_kept_rows(rows, execution);
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return shared.tables[0].parts.empty() ? std::nullopt : std::optional(std::move(shared));
}

// Returns the members to try again with. Those that are left without an outcome or a failure go alone.
Members try_together(Members members, const QueryContext& context) {
  const std::optional<StagedInsert> shared = write_together(members, context.execution);
  if (!shared) return {};
  try {
    const CommitOutcome outcome = commit_parts(*shared, context);
    if (!outcome.known_sharers.empty()) {
      for (const size_t known : outcome.known_sharers) members[known] = nullptr;
      std::erase(members, nullptr);
      return members;
    }
    for (QueuedInsert* member : members) member->outcome = outcome;
  } catch (...) {
    const Error error = current_error();
    if (error.code() == ErrorCode::TOO_FEW_LIVE_REPLICAS) return {};
    for (QueuedInsert* member : members) member->failure = error;
  }
  return {};
}

// With an execution of its own, so that the end of the leader's statement is not the end of the others.
void commit_together(Members members, const QueryContext& leader) {
  Execution execution(leader.execution.pool(), leader.execution.workers());
  QueryContext context(leader.tables, execution, leader.settings, leader.functions);
  context.settings.insert_quorum_timeout = kSharedQuorumTimeout;
  while (members.size() > 1) members = try_together(std::move(members), context);
}

}  // namespace

CommitOutcome commit_in_company(const StagedInsert& insert, const std::function<CommitOutcome()>& commit_alone,
                                const QueryContext& now) {
  MergeTreeBase* table = sharing_table(insert);
  if (!table) return commit_alone();
  QueuedInsert self = to_queued(insert, now.settings);

  InsertQueue::Leader leader;
  leader.before_closing = [&] {
    std::chrono::milliseconds delay{0};
    for (const StagedRows& rows : insert.tables) {
      if (!rows.kept.empty()) delay = std::max(delay, dynamic_cast<const MergeTreeBase&>(*rows.table).backlog_delay());
    }
    std::this_thread::sleep_for(delay);
  };
  leader.commit = [&](std::span<QueuedInsert* const> members) {
    if (members.size() == 1) {
      self.outcome = commit_alone();
    } else {
      commit_together({members.begin(), members.end()}, now);
    }
  };
  table->insert_queue().pass(self, leader);
  if (self.failure) throw *self.failure;
  return self.outcome ? *self.outcome : commit_alone();
}

}  // namespace varve
