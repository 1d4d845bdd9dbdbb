// query/engines/merge_tree_schema.h: binds the definition of a table of the MergeTree family for its parts.
#pragma once

#include <span>
#include <string_view>

#include "query/table/definition/definition.h"
#include "storage/catalog/random_id.h"
#include "storage/part/table_schema.h"

namespace varve {

struct MergeTreeKind {
  std::string_view name;  // "ReplacingMergeTree".
  std::string_view summary;
  CombiningPolicy::Kind combining;
};

std::span<const MergeTreeKind> merge_tree_kinds();

// A key is written as a tuple, unless it has just one element. A null one has none.
ast::Expressions key_elements(const ast::ExpressionPtr& key);

// The engine is a kind, or "Replicated" and a kind, whose leading string arguments are then passed over. Any other
// engine is taken for an unsorted MergeTree. Throws if a key, an argument, a codec or a setting is wrong.
TableSchemaPtr bind_merge_tree(const TableDefinition& definition, TableId id);

}  // namespace varve
