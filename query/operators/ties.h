// query/operators/ties.h: LIMIT ... WITH TIES.
#pragma once

#include <vector>

#include "core/run/source.h"
#include "core/vector/sort.h"

namespace varve {

// Like make_limit, but goes on while rows have the same `keys` as the last one. The input is sorted by them.
SourcePtr make_limit_with_ties(SourcePtr input, size_t offset, size_t count, std::vector<SortKey> keys,
                               const Execution& execution);

}  // namespace varve
