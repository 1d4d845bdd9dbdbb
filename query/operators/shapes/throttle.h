// query/operators/shapes/throttle.h: lets only so many threads work inside a source at once.
#pragma once

#include "core/run/source.h"

namespace varve {

// The operators above it still run on all workers. Requires threads > 0.
SourcePtr make_throttle(SourcePtr input, size_t threads);

}  // namespace varve
