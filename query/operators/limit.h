// query/operators/limit.h: operators that keep the first rows of their input, in its order.
#pragma once

#include <vector>

#include "core/run/source.h"

namespace varve {

// Stops reading once it has its rows. A count of SIZE_MAX is no limit.
SourcePtr make_limit(SourcePtr input, size_t offset, size_t count, const Execution& execution);

// LIMIT BY: `offset` and `count` apply to each value of the columns `keys`. With 0 and 1 it is a DISTINCT that streams.
SourcePtr make_limit_by(SourcePtr input, std::vector<size_t> keys, size_t offset, size_t count,
                        const Execution& execution);

}  // namespace varve
