// query/replanning.h: a SELECT whose shards were not as it had planned is planned again, as long as it has given no
// row.
//
// Shards say so with the code UNFINISHED: a partition has moved between them, or a row has arrived out of place.
#pragma once

#include <functional>

#include "query/select.h"

namespace varve {

using SelectPlanner = std::function<SelectResult()>;

// Calls `plan` until it returns, or fails for another reason.
SelectResult plan_until_settled(const SelectPlanner& plan);

// The same result, which replaces itself with that of `plan` if it cannot start.
SelectResult with_replanning(SelectResult first, SelectPlanner plan);

}  // namespace varve
