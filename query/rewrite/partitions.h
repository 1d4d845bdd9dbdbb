// query/rewrite/partitions.h: DROP, DETACH, ATTACH, REPLACE and MOVE of partitions and parts, each statement one swap.
#pragma once

#include <span>

#include "query/engines/merge_tree_base.h"

namespace varve {

bool is_partition_command(const ast::AlterCommand& command);

// Refuses a statement that also has commands of other kinds, or two that touch the same parts.
void alter_partitions(MergeTreeBase& table, std::span<const ast::AlterCommand> commands, const QueryContext& context);

}  // namespace varve
