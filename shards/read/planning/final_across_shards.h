// shards/read/planning/final_across_shards.h: FINAL where the rows of one sorting key may lie on several shards.
//
// Each shard combines its own rows and keeps those that delete or cancel. The initiator sorts them all, and applies
// the engine's policy once more. Shards share no order of INSERTs: where that decides, a higher shard counts as later.
#pragma once

#include "query/plan/plan.h"
#include "storage/part/table_schema.h"

namespace varve::shards {

class ShardedScan;

// A plan that gives what `scan` would.
plan::NodePtr plan_final_across_shards(const plan::Scan& scan, const ShardedScan& sharded, const TableSchemaPtr& schema,
                                       plan::ColumnMaker& columns);

}  // namespace varve::shards
