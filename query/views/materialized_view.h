// query/views/materialized_view.h: how materialized views are tied to tables.
//
// A view follows the INSERTs into its *source*, the first table after FROM, and writes to its *target*, which TO names
// or is its inner table. Both are found by name whenever they are needed, so EXCHANGE TABLES gives a view another one.
#pragma once

#include <string>
#include <vector>

#include "query/table/tables.h"

namespace varve {

inline constexpr size_t kMaxViewDepth = 64;  // Of views that read or fill one another.

struct MaterializedView {
  QualifiedName name;
  DefinitionPtr definition;
  TableId id;

  ast::TableName target_name() const;
  std::string title() const;  // "Materialized view db.name".

  // What answers for it in a source's listed_views: its listing, or its name if it was created without one.
  std::string listing_key() const;
};

// `table` must be a materialized view.
MaterializedView to_materialized_view(const Table& table, const QueryContext& context);

// The table that has the rows of `table`: itself, unless it is a materialized view. Throws if that table is missing.
TablePtr storage_of(TablePtr table, const QueryContext& context);
TablePtr target_of(const MaterializedView& view, const QueryContext& context);

// Looks through subqueries, WITH and views of both kinds. Null if the query starts from no table, or a missing one.
TablePtr source_of(const ast::QueryPtr& query, const QueryContext& context);

// Those that are attached, sorted by name.
std::vector<MaterializedView> attached_views(const QueryContext& context);
std::vector<MaterializedView> views_of(const Table& source, const QueryContext& context);

// A view's columns go to the target's columns of the same names.
struct ColumnMatch {
  std::vector<size_t> in_result;
  std::vector<size_t> in_target;
};

// Leaves out those that the target lacks. Throws if a type does not convert, or no column is left.
ColumnMatch match_columns(const Columns& result, const TableDefinition& target);

}  // namespace varve
