// core/vector/sort.h: the order of rows, shared by ORDER BY, sorting keys and merges.
//
// NaN comes after the numbers and NULL after NaN, in both directions, unless nulls_first turns that around.
#pragma once

#include <span>
#include <vector>

#include "core/vector/vector.h"

namespace varve {

struct SortOrder {
  bool descending = false;
  bool nulls_first = false;
};

struct SortKey {
  size_t column = 0;
  SortOrder order;
};

// Negative, zero or positive. The vectors have the same physical layout, and any form.
int compare_rows(const Vector& left, size_t left_row, const Vector& right, size_t right_row, SortOrder order = {});
int compare_rows(std::span<const Vector> left, size_t left_row, std::span<const Vector> right, size_t right_row,
                 std::span<const SortKey> keys);

// The row numbers 0 .. rows-1 in the order of `keys`. Equal rows keep their order.
std::vector<uint32_t> sort_rows(std::span<const Vector> columns, size_t rows, std::span<const SortKey> keys);

}  // namespace varve
