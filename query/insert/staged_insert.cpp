#include "query/insert/staged_insert.h"

#include <algorithm>

#include "query/engines/merge_tree_base.h"
#include "query/table/insert_tokens.h"
#include "query/table/tables.h"

namespace varve {
namespace {

using CommitRecord = std::function<void(const Transaction&)>;

CommitOutcome commit_locally(const StagedInsert& insert, const QueryContext& now, const CommitRecord& commit_record) {
  Transaction record;
  for (const StagedRows& staged : insert.tables) staged.table->add_to_commit(staged, record);
  InsertTokens* tokens = insert.tables[0].table->tokens();
  if (insert.identity) return {.deduplicated = !tokens->commit_once(*insert.identity, std::move(record))};
  if (!insert.sharers.empty()) return {.known_sharers = tokens->commit_shared(insert.sharers, std::move(record))};
  if (commit_record) {
    commit_record(record);
  } else if (!record.empty()) {
    now.tables.catalog().commit(record);
  }
  return {};
}

}  // namespace

void add_rows(StagedInsert& insert, const StagedRows& rows) {
  const auto same = std::ranges::find(insert.tables, rows.table, &StagedRows::table);
  if (same == insert.tables.end()) return insert.tables.push_back(rows);
  if (rows.definition->version < same->definition->version && !rows.parts.empty()) same->definition = rows.definition;
  same->parts.insert(same->parts.end(), rows.parts.begin(), rows.parts.end());
  same->chunks.insert(same->chunks.end(), rows.chunks.begin(), rows.chunks.end());
  same->kept.insert(same->kept.end(), rows.kept.begin(), rows.kept.end());
}

void write_kept_rows(StagedRows& rows, const Execution& execution) {
  if (!rows.kept.empty()) dynamic_cast<const MergeTreeBase&>(*rows.table).write_kept(rows, execution);
}

bool needs_committer(const StagedRows& rows) {
  return rows.table->committer() && !(rows.parts.empty() && rows.kept.empty());
}

CommitOutcome commit_parts(const StagedInsert& insert, const QueryContext& now, const CommitRecord& commit_record) {
  CommitOutcome outcome;
  if (needs_committer(insert.tables[0])) {
    outcome = insert.tables[0].table->committer()->commit(insert, now);
    if (commit_record) commit_record({});
  } else {
    outcome = commit_locally(insert, now, commit_record);
  }
  if (outcome.deduplicated || !outcome.known_sharers.empty()) return outcome;
  for (const StagedRows& staged : insert.tables) staged.table->after_commit(staged);
  return outcome;
}

}  // namespace varve
