// query/operators/contenders.h: before a sort, drops rows that cannot be among the first few of their group.
#pragma once

#include <vector>

#include "core/run/source.h"
#include "core/vector/sort.h"

namespace varve {

// Each group holds a word for each place.
inline constexpr size_t kMostPlaces = 256;

// A row goes only if `places` others of its group come strictly before it by `key`, which is not nested. Not all such
// rows go, and the rest keep their order.
SourcePtr keep_contenders(SourcePtr input, std::vector<size_t> group_by, SortKey key, size_t places);

}  // namespace varve
