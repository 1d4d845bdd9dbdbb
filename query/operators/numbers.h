// query/operators/numbers.h: an arithmetic sequence as rows.
#pragma once

#include <cstdint>

#include "core/run/source.h"

namespace varve {

// first, first + step, ... with `count` values, which wrap around at 2^64.
struct Sequence {
  uint64_t first = 0;
  uint64_t count = 0;
  uint64_t step = 1;
};

// Gives one UInt64 column, and adds to the execution's progress.
SourcePtr make_numbers(Sequence sequence, Execution& execution);

}  // namespace varve
