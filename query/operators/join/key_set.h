// query/operators/join/key_set.h: the values of a join's key on one side, for the scans on the other side.
//
// The join fills it before those scans start. A scan that finds it unfilled gives all its rows, which is never wrong.
#pragma once

#include <algorithm>
#include <span>

#include "core/vector/chunk.h"
#include "expr/expression.h"

namespace varve {

class KeySet {
 public:
  // Of the most rows that any scan would filter by. Zero until one asks.
  size_t most_rows() const { return most_rows_; }
  void ask_for(size_t most_rows) { most_rows_ = std::max(most_rows_, most_rows); }

  // `chunks` are all the rows of the side, whose key is a `column` of the given type. Ignores too many of them.
  void fill(std::span<const Chunk> chunks, size_t column, const Type& type);

  // Null unless it was filled from at most so many rows.
  ValueSetPtr get(size_t most_rows) const { return rows_ <= most_rows ? values_ : nullptr; }

 private:
  size_t most_rows_ = 0;
  size_t rows_ = 0;
  ValueSetPtr values_;
};

}  // namespace varve
