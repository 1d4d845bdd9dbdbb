// query/operators/shapes/materialize.h: a source's rows in memory, for operators that need them all at once.
#pragma once

#include <optional>

#include "core/run/source.h"

namespace varve {

// Reads `source` on all workers into one chunk of flat vectors, in the source's order. Nothing if it has no rows.
// The chunk holds its own strings, so all its memory counts against the budget.
std::optional<Chunk> materialize(Source& source, const Execution& execution);

// Flat copies that keep nothing else alive, such as the rest of a decoded segment.
Chunk detach(const Chunk& chunk);

// The rows of `chunk` in the order of `rows`, gathered by whoever reads them.
SourcePtr make_gather_source(Chunk chunk, std::vector<uint32_t> rows);

}  // namespace varve
