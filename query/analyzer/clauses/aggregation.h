// query/analyzer/clauses/aggregation.h: plans GROUP BY with its ROLLUP, CUBE or GROUPING SETS, then HAVING and WITH
// TOTALS.
//
// Several grouping sets are one aggregation: each row is repeated for every set, with the set's number as a further key
// and defaults in place of the keys that the set leaves out.
#pragma once

#include "query/analyzer/clauses/clauses.h"
#include "query/analyzer/clauses/pipeline.h"

namespace varve::analyzer {

void plan_aggregation(const Clauses& clauses, bool with_totals, Pipeline& pipeline);

}  // namespace varve::analyzer
