// query/insert/commit.h: commits what a tree of writers has staged, in all its tables at once.
//
// The views that count are those that exist at the commit. So an INSERT is either among the rows that POPULATE reads,
// or goes through the new view, however long it runs.
#pragma once

#include <optional>

#include "query/table/committer.h"

namespace varve {

class TableWriter;

struct CommitOptions {
  std::optional<InsertIdentity> identity;

  // Commits the journal's record together with something else. If a table is replicated, it gets an empty record just
  // after the commit. Not with an identity.
  std::function<void(const Transaction&)> commit_record;
  std::function<void()> before_replicated_commit;  // May be empty, and may be called again.
};

// Adds the rows of all the tables to the statement's progress.
CommitOutcome commit_writers(TableWriter& root, const CommitOptions& options, const QueryContext& context);

}  // namespace varve
