// query/plan/row_numbers.h: the steps that go by a row's position among all the rows, which they hold in memory.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

// Adds a column that counts the rows of `node` from 1, and returns it.
ExpressionPtr number_rows(NodePtr& node, ColumnMaker& columns);

// A LIMIT and OFFSET that depend on the number of rows: one below 0 counts from the end, and one between 0 and 1 is a
// share of the rows, rounded up.
struct RelativeLimit {
  double offset = 0;
  double count = 0;
};

void add_relative_limit(NodePtr& node, RelativeLimit limit, ColumnMaker& columns);

}  // namespace varve::plan
