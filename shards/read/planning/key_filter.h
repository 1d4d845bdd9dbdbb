// shards/read/planning/key_filter.h: which values a filter leaves possible for an expression. Pure.
#pragma once

#include <optional>

#include "expr/expression.h"

namespace varve::shards {

// Every value that `key` can have in a row that meets `filter`, and perhaps more. Nothing unless the filter ties each
// of its columns to a list of values, with = and IN under AND and OR. Requires that it reads a column, and no float.
std::optional<Vector> possible_values(const ExpressionPtr& key, const ExpressionPtr& filter);

}  // namespace varve::shards
