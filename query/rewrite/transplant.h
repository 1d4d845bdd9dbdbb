// query/rewrite/transplant.h: the parts of one MergeTree table as parts of another.
#pragma once

#include <span>
#include <vector>

#include "query/engines/merge_tree_base.h"
#include "query/table/committer.h"

namespace varve {

// Throws unless both have the same stored columns and keys. A part's file is shared if `target` can read it as it is,
// and is otherwise written again.
std::vector<StagedPart> transplant(std::span<const ActivePart> parts, const TableSchemaPtr& source,
                                   const MergeTreeBase& table, const TableSchemaPtr& target, Execution& execution);

}  // namespace varve
