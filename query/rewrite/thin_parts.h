// query/rewrite/thin_parts.h: OPTIMIZE with DEDUPLICATE or CLEANUP. It changes rows, so it is a rewrite and no merge.
#pragma once

#include "query/engines/merge_tree_base.h"

namespace varve {

inline bool removes_rows(const ast::Optimize& statement) { return statement.deduplicate || statement.cleanup; }

// Makes one part of each partition, in one commit.
void thin_parts(MergeTreeBase& table, const ast::Optimize& statement, const QueryContext& context);

}  // namespace varve
