// query/operators/join/hash_join.h: a join whose right rows are in memory.
#pragma once

#include "query/operators/join.h"

namespace varve {

// Reads `left` and `right` in place of the join's own sources. `join` and `left` must outlive the result.
SourcePtr make_hash_join(const Join& join, Source& left, std::optional<Chunk> right, const Execution& execution);

}  // namespace varve
