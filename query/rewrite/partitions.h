// query/rewrite/partitions.h: DROP, DETACH, ATTACH, REPLACE and MOVE of partitions and parts, each statement one swap.
#pragma once

#include <span>

#include "query/engines/merge_tree_base.h"

namespace varve {

// The parts that a PARTITION or PART clause names. With no field, all.
struct PartSelection {
  bool has(const PartName& name) const { return part ? name == *part : !partition || name.partition == *partition; }
  bool overlaps(const PartSelection& other) const;

  std::optional<std::string> partition;
  std::optional<PartName> part;
  std::string label;  // Of a part that the server has set aside. Then `part` is its name.
};
PartSelection select_parts(const MergeTreeBase& table, const ast::Partition& clause, const QueryContext& context);

bool is_partition_command(const ast::AlterCommand& command);

// Refuses a statement that also has commands of other kinds, or two that touch the same parts.
void alter_partitions(MergeTreeBase& table, std::span<const ast::AlterCommand> commands, const QueryContext& context);

}  // namespace varve
