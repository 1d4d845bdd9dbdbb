// query/plan/totals.h: the way of the WITH TOTALS row from its Totals step to the result.
//
// Later steps compute their columns for it, but do not filter, sort or limit it, and an aggregation drops it.
// A column that nothing gives a value, such as a GROUP BY key, has its type's default.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

bool has_totals(const Node& node);

// `root` is an Output whose rows have been read.
Chunk totals_row(const Node& root);

}  // namespace varve::plan
