// shards/read/planning/small_side.h: the right side of a join, read beforehand so that every shard can be sent a copy.
#pragma once

#include <optional>

#include "query/plan/plan.h"

namespace varve::shards {

// The `columns` of its rows. Nothing if they are too many, or if finding that out might be costly.
std::optional<plan::Values> read_if_small(const plan::Node& side, const Expressions& columns, plan::ColumnMaker& maker,
                                          const Execution& execution);

plan::NodePtr copy_plan(const plan::Node& root);

}  // namespace varve::shards
