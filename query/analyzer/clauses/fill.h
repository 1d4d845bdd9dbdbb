// query/analyzer/clauses/fill.h: WITH FILL and INTERPOLATE.
#pragma once

#include "query/analyzer/clauses/clauses.h"

namespace varve::analyzer {

// `sorted` has the columns of `keys`, and `results` the SELECT's columns; none of them is a constant.
plan::Fill analyze_fill(const ast::Select& select, const std::vector<OrderKey>& keys,
                        const std::vector<plan::SortColumn>& sorted, const std::vector<NamedValue>& results,
                        Scope& scope);

}  // namespace varve::analyzer
