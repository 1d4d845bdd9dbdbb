// query/plan/correlation.h: turns a subquery that reads the row around it into the right side of a join.
//
// The conditions and the values that read outer columns are lifted out of its plan, which then runs once for all outer
// rows. An equality passes GROUP BY, DISTINCT and LIMIT by becoming one more of their keys. An aggregate above
// any other condition is lifted too, and then sees every matching pair of rows.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

// The columns made before `first_inner` that `node` or `values` read, each once.
Expressions outer_columns(Node& node, const Expressions& values, ColumnId first_inner);

struct Correlation {
  Expressions conditions;                       // What a row of the plan must meet to belong to an outer row.
  Definitions values;                           // Columns that the plan no longer gives.
  std::vector<AggregateDefinition> aggregates;  // To be computed over the matches of each outer row.
  // It aggregated without keys, and now has no row for an outer row that nothing matches.
  bool drops_empty_group = false;
};

// Gives each row of `outer` beside its first match in `inner`, or beside the aggregates of all its matches. `marker` is
// a column of `inner`, which is 0 where there is none.
void join_correlated(NodePtr& outer, NodePtr inner, const Correlation& lifted, const ExpressionPtr& marker,
                     ColumnMaker& columns);

// Afterwards `node` reads no outer column. Throws NOT_IMPLEMENTED for a step that the conditions cannot pass.
Correlation decorrelate(NodePtr& node, ColumnId first_inner, ColumnMaker& columns);

}  // namespace varve::plan
