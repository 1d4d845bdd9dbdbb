// query/insert/sharing.h: small INSERTs that wait together are written as one set of parts, and committed in one step.
//
// Each keeps its own rows until that commit, so the parts can be written again without one that is a retry or cannot
// be stored. That one then commits alone, and gets the answer that it would have got anyway.
#pragma once

#include <functional>

#include "query/table/committer.h"

namespace varve {

// Requires that `insert` is ready to commit but for its kept rows. Calls `commit_alone`, which does the whole commit,
// if it cannot share or has no company.
CommitOutcome commit_in_company(const StagedInsert& insert, const std::function<CommitOutcome()>& commit_alone,
                                const QueryContext& now);

}  // namespace varve
