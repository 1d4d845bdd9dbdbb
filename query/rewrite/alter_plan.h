// query/rewrite/alter_plan.h: from the commands of an ALTER to a new definition and an edit of the rows.
//
// Commands apply in their order, and each sees what those before it did. Planning runs subqueries and changes nothing.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/table/stored_table.h"
#include "storage/overlay/row_edit.h"

namespace varve {

struct AlterPlan {
  DefinitionPtr before;
  DefinitionPtr after;  // The same pointer if only rows change.
  RowEdit rows;         // Has no steps if only the definition changes.

  bool changes_sorting_key = false;
  std::vector<std::string> mutations;  // The commands that touch rows, as text.

  bool changes_layout() const { return after->layout_version != before->layout_version; }
  bool touches_rows() const { return !rows.steps.empty() || changes_sorting_key; }
};

// `before` is the table's definition now.
AlterPlan plan_alter(const StoredTable& table, const DefinitionPtr& before, std::span<const ast::AlterCommand> commands,
                     const QueryContext& context);

// For the rows of an INSERT that ALTERs overtook. A column that they lack gets its default.
AlterPlan plan_conversion(const DefinitionPtr& before, const DefinitionPtr& after, const QueryContext& context);

}  // namespace varve
