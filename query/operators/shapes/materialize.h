// query/operators/shapes/materialize.h: a source's rows in memory, for operators that need them all at once.
#pragma once

#include <functional>
#include <optional>

#include "core/run/source.h"

namespace varve {

// Reads `source` on all workers into one chunk of flat vectors, in the source's order. Nothing if it has no rows.
// The chunk holds its own strings, so all its memory counts against the budget.
std::optional<Chunk> materialize(Source& source, const Execution& execution);

// Where rows go when they do not all fit in memory.
struct Overflow {
  size_t extra_row_bytes = 0;  // What the operator will need for each row, beside two copies of it.

  // Called from any thread, with rows in the source's order. They have one more column, a UInt64 that ascends with
  // that order through all calls.
  std::function<void(const Chunk& rows)> spill;
};

struct Materialized {
  std::optional<Chunk> rows;
  bool spilled = false;  // Then all the rows have gone to the overflow.
};

Materialized materialize(Source& source, const Overflow& overflow, const Execution& execution);

// Flat copies that keep nothing else alive, such as the rest of a decoded segment.
Chunk detach(const Chunk& chunk);

// The rows of `chunk` in the order of `rows`, gathered by whoever reads them.
SourcePtr make_gather_source(Chunk chunk, std::vector<uint32_t> rows);

}  // namespace varve
