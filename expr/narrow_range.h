// expr/narrow_range.h: spares costly work on many integers that lie close together, as the dates of a batch do.
#pragma once

#include <numeric>
#include <vector>

#include "core/vector/range.h"
#include "core/vector/vector.h"

namespace varve {

// The same as compute(values), which gives a row for each value. If the range of the values is narrow, `compute` gets
// each integer of that range once instead, so it must not fail on any.
template <typename T, typename Compute>
Vector compute_over_range(const Vector& values, const Compute& compute) {
  static_assert(sizeof(T) < sizeof(int64_t));
  const std::span<const T> integers = values.values<T>();
  if (integers.empty() || values.nulls()) return compute(values);
  const auto [least, greatest] = integer_range(integers);
  const size_t count = int64_t{greatest} - least + 1;
  if (count > integers.size() / 2) return compute(values);

  Vector range = Vector::allocate(values.type(), count);
  std::iota(range.mutable_values<T>().begin(), range.mutable_values<T>().end(), least);
  std::vector<uint32_t> rows(integers.size());
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = integers[row] - least;
  return compute(range).take(rows);
}

}  // namespace varve
