// query/operators/sort.h: ORDER BY, in full or for only the first rows.
#pragma once

#include <memory>
#include <vector>

#include "core/run/source.h"
#include "core/run/top_bound.h"

namespace varve {

// sort_rows() on all workers.
std::vector<uint32_t> sort_in_parallel(const Chunk& chunk, std::span<const SortKey> keys, const Execution& execution);

// What a sort needs for each row, beside the row.
inline constexpr size_t kSortBytesPerRow = 64;

// Equal rows keep their order. Rows that do not fit in memory are sorted on disk.
SourcePtr make_sort(SourcePtr input, std::vector<SortKey> keys, const Execution& execution);

// The first `count` rows of the order. `bound`, if given, is kept up to date for keys[0].
SourcePtr make_top(SourcePtr input, std::vector<SortKey> keys, size_t count, std::shared_ptr<TopBound> bound,
                   const Execution& execution);

}  // namespace varve
