// The commit of an INSERT that has rows for a replicated table, and perhaps for other tables too.
#include <algorithm>

#include "replication/engine/replicated_table.h"
#include "replication/replica/statements/insert.h"

namespace varve {
namespace {

void require_listed_views(const Replica& replica, const TableDefinition& definition,
                          const std::set<std::string>& listings) {
  for (const ListedView& view : definition.listed_views) {
    if (listings.contains(view.listing) || listings.contains(view.name)) continue;
    throw Error(ErrorCode::METADATA_MISMATCH,
                "{} fills the materialized view {} on all its replicas, but this server does not have that view, so "
                "nothing was written. See system.distributed_ddl_queue, or create the view here under that name.",
                replica.title(), view.name);
  }
}

void require_other_table(const ReplicatedInsert& job, const Replica& replica) {
  for (const ReplicatedRows& earlier : job.tables) {
    if (earlier.replica->paths.root != replica.paths.root) continue;
    throw Error(ErrorCode::NOT_IMPLEMENTED, "{} has another replica on this server, and the INSERT's views fill both.",
                replica.title());
  }
}

SharerIdentity to_log_identity(const Sharer& sharer) {
  if (!sharer.identity) return {};
  const auto& [data, token] = *sharer.identity;
  return token.empty() ? SharerIdentity{data, "", sharer.partitions} : SharerIdentity{token, data, sharer.partitions};
}

}  // namespace

bool ReplicatedTable::takes_sharers() const { return replica_->takes_sharers; }

// The local definition is checked first, so that an INSERT which waits for a view does not copy its files every time.
ReplicatedRows ReplicatedTable::prepare(const StagedRows& rows, const std::set<std::string>& listings) const {
  const DefinitionPtr local = definition_of(*current_state());
  require_listed_views(*replica_, *local, listings);

  ReplicatedRows job{.replica = replica_};
  job.prepared.newest_wins = schema_of(rows.definition)->combining.kind == CombiningPolicy::Kind::replacing;
  job.prepared.schema_version = rows.definition->version;
  for (const StagedPart& part : rows.parts) {
    const PartFile& file = job.files.emplace_back(describe_file(part.file));
    job.prepared.parts.push_back({part.partition, file.bytes, file.checksum});
  }
  job.check = [this, &listings, checked = local->version](const LogState& state) {
    if (state.schema_version != checked)
      require_listed_views(*replica_, definition_from_text(state.definition), listings);
  };
  return job;
}

CommitOutcome ReplicatedTable::commit(StagedInsert insert, const QueryContext& context) {
  ReplicatedInsert job{.quorum = {context.settings.insert_quorum, context.settings.insert_quorum_timeout}};
  if (const auto* companions = std::any_cast<ZnodeOps>(&context.ddl_coordination)) job.companions = *companions;
  for (const StagedRows& rows : insert.tables) {
    const auto* replicated = dynamic_cast<const ReplicatedTable*>(rows.table.get());
    if (!replicated) {
      for (const StagedPart& part : rows.parts) job.plain_parts.push_back({rows.table_id, part});
    } else if (!rows.parts.empty()) {
      require_other_table(job, replicated->replica());
      job.tables.push_back(replicated->prepare(rows, insert.listings));
    }
  }
  if (insert.identity) {
    job.tables[0].prepared.data_hash = insert.identity->data;
    job.tables[0].prepared.token_hash = insert.identity->token;
  }
  for (const Sharer& sharer : insert.sharers) job.tables[0].prepared.sharers.push_back(to_log_identity(sharer));
  std::optional<CommitOutcome> outcome;
  run(store_result(commit_insert(job), outcome), context);
  return *outcome;
}

}  // namespace varve
