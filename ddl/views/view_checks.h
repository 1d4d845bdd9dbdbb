// ddl/views/view_checks.h: refuses the statements that would leave a materialized view unable to run, and so would fail
// every INSERT into its source. These change nothing.
#pragma once

#include <span>

#include "query/views/materialized_view.h"

namespace varve {

// The columns that the query gives as an INSERT would run it.
Columns describe_view_query(const ast::QueryPtr& query, const QueryContext& context);

// Throws unless the target takes the view's rows, and none of its own views leads back to the source.
void require_fit_for_target(const MaterializedView& view, const QueryContext& context);

// The same, and the target must have each of the view's columns. MODIFY QUERY may give one that is still to be added.
void require_whole_fit(const MaterializedView& view, const QueryContext& context);

// Throws if a view reads a column that `commands` take from `table`, or fills one that they rename.
void require_views_survive(const TablePtr& table, std::span<const ast::AlterCommand> commands,
                           const QueryContext& context);

}  // namespace varve
