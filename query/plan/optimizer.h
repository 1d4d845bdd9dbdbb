// query/plan/optimizer.h: rewrites a plan into a faster one that gives the same rows.
//
// Every rule is optional: with query_plan_enable_optimizations = 0 the analyzer's plan runs as it is.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

// `root` is an Output.
void optimize(NodePtr& root, ColumnMaker& columns);

// Hands the scans of sharded tables to their shards. optimize() includes it, and no plan runs without it.
void distribute(NodePtr& root, ColumnMaker& columns);

}  // namespace varve::plan
