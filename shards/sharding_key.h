// shards/sharding_key.h: which shard a row belongs on. The rule is ClickHouse's.
//
// Each shard has as many consecutive slots as its weight, and a row takes the slot that is its key modulo their number.
#pragma once

#include <vector>

#include "expr/expression.h"
#include "shards/cluster.h"
#include "sql/ast/fwd.h"

namespace varve::shards {

// A column's id is its position in `columns`. Throws TYPE_MISMATCH unless the key is an integer of up to 64 bits.
ExpressionPtr bind_sharding_key(const ast::ExpressionPtr& key, const Columns& columns, const FunctionContext& context);

// For each of `keys`, which have any form, a position in cluster.shards.
std::vector<uint32_t> shards_of(const Vector& keys, const Cluster& cluster);

// True for the rows whose `key` belongs on another shard than `shard`.
ExpressionPtr belongs_elsewhere(const ExpressionPtr& key, const Cluster& cluster, const Shard& shard);

}  // namespace varve::shards
