// storage/part/bounds.h: the least and greatest value of a column in each granule, and how many are NULL.
//
// A long string's bound is shortened outward, so a bound need not be a value that occurs. Nested types have none.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/vector/vector.h"

namespace varve {

struct GranuleBounds {
  struct Gaps {
    uint32_t nulls = 0;
    bool has_nan = false;
  };

  // Granule i has its least value in row 2i and its greatest in row 2i + 1. Both leave out NULL and NaN, and mean
  // nothing if there is no other value. Flat, with no NULL.
  Vector extremes;
  std::vector<Gaps> gaps;
};

bool has_bounds(const Type& type);

// Appends the bounds of each granule of `values`, the rows of one row group.
void write_bounds(const Vector& values, size_t longest_string, std::string& out);

GranuleBounds read_bounds(std::string_view bytes, const Type& type, size_t granules);

}  // namespace varve
