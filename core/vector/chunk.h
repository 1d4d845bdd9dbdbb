// core/vector/chunk.h: a run of rows, as one vector for each column. It has a row count even with no columns.
#pragma once

#include <vector>

#include "core/vector/vector.h"

namespace varve {

struct Chunk {
  std::vector<Vector> columns;
  size_t rows = 0;

  Chunk slice(size_t offset, size_t count) const;
  Chunk take(Rows selected) const;
  size_t byte_size() const;
};

// One chunk of flat vectors with the rows of all `chunks`. Requires at least one.
Chunk concatenate(std::span<const Chunk> chunks);

// Writes the numbers of the rows where `condition` is neither zero nor NULL, and returns how many there are.
// `condition` is a number of any form, and `selected` has room for all its rows.
size_t select_true_rows(const Vector& condition, uint32_t* selected);

}  // namespace varve
