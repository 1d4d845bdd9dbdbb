// query/rewrite/alter_parts.h: ALTER of a MergeTree table, plain or replicated, as one swap under one hold.
#pragma once

#include <span>

#include "query/engines/merge_tree_base.h"

namespace varve {

void alter_parts(MergeTreeBase& table, std::span<const ast::AlterCommand> commands, const QueryContext& context);

// Writes the staged parts again under the definition `now`, if that cannot read them as they are.
void convert_staged_parts(const MergeTreeBase& table, StagedRows& staged, const DefinitionPtr& now,
                          const QueryContext& context);

}  // namespace varve
