// shards/read/planning/distribution.h: divides a plan between the shards and the node that took the query.
//
// From each scan of a sharded table upwards, steps go to the shards for as long as running them on each shard's rows
// and putting the results together gives the rows that one table would. The first step for which that fails gets a
// Gather as its input, and the shards still do what they can of it: a partial aggregation, or a cut.
#pragma once

#include "query/plan/plan.h"

namespace varve::shards {

void distribute_plan(plan::NodePtr& root, plan::ColumnMaker& columns);

}  // namespace varve::shards
