// query/insert/staged_insert.h: builds and commits a StagedInsert, whether it stands for one statement or for several.
#pragma once

#include <functional>

#include "query/table/committer.h"

namespace varve {

// Adds `rows` after those that `insert` has for the same table.
void add_rows(StagedInsert& insert, const StagedRows& rows);

// Turns the kept rows, if there are any, into parts.
void write_kept_rows(StagedRows& rows, const Execution& execution);

bool needs_committer(const StagedRows& rows);

// Requires that no rows are kept. For `commit_record`, see CommitOptions.
CommitOutcome commit_parts(const StagedInsert& insert, const QueryContext& now,
                           const std::function<void(const Transaction&)>& commit_record = {});

}  // namespace varve
