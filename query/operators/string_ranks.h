// query/operators/string_ranks.h: lets a sort compare small numbers in place of strings that repeat.
#pragma once

#include <optional>

#include "core/run/execution.h"
#include "core/vector/sort.h"

namespace varve {

// A UInt32 for each row, which ascend as the rows sort by `column` in `order`, and are equal where they tie.
// Nothing unless the column holds flat strings, and so few different ones that this pays.
std::optional<Vector> rank_strings(const Vector& column, SortOrder order, const Execution& execution);

}  // namespace varve
