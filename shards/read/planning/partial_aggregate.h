// shards/read/planning/partial_aggregate.h: an aggregation in two stages, the first on each shard.
#pragma once

#include "query/plan/plan.h"

namespace varve::shards {

class ShardedScan;

struct AggregateStages {
  plan::Aggregate partial;
  plan::Aggregate merge;  // Of the partial rows of all shards. It gives the columns that the whole would.
};

AggregateStages split_aggregate(const plan::Aggregate& whole, ShardedScan& scan, plan::ColumnMaker& columns);

// Those of `values` that are columns.
plan::ColumnSet bare_columns(std::span<const ExpressionPtr> values);

}  // namespace varve::shards
