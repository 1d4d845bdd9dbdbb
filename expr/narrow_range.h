// expr/narrow_range.h: spares costly work on many integers that lie close together, as the dates of a batch do.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "core/vector/range.h"
#include "core/vector/vector.h"

namespace varve {

template <typename T>
struct NarrowRange {
  T least;
  size_t count;
};

// Nothing unless the range has far fewer integers than there are values.
template <typename T>
std::optional<NarrowRange<T>> narrow_range(std::span<const T> integers) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  if (integers.empty()) return std::nullopt;
  const auto [least, greatest] = integer_range(integers);
  const uint64_t width = static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least);
  return width < integers.size() / 2 ? std::optional(NarrowRange<T>{least, width + 1}) : std::nullopt;
}

// The same as compute(values), which gives a row for each value. If the range of the values is narrow, `compute` gets
// each integer of that range once instead, so it must not fail on any.
template <typename T, typename Compute>
Vector compute_over_range(const Vector& values, const Compute& compute) {
  const std::span<const T> integers = values.values<T>();
  const std::optional<NarrowRange<T>> narrow = values.nulls() ? std::nullopt : narrow_range(integers);
  if (!narrow) return compute(values);

  Vector range = Vector::allocate(values.type(), narrow->count);
  std::iota(range.mutable_values<T>().begin(), range.mutable_values<T>().end(), narrow->least);
  std::vector<uint32_t> rows(integers.size());
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = integers[row] - narrow->least;
  return compute(range).take(rows);
}

// number_of(day) for each of `days`, in the same way.
template <typename NumberOf>
std::vector<int64_t> map_days(std::span<const int32_t> days, const NumberOf& number_of) {
  std::vector<int64_t> numbers(days.size());
  const std::optional<NarrowRange<int32_t>> narrow = narrow_range(days);
  if (!narrow) {
    std::ranges::transform(days, numbers.begin(), number_of);
    return numbers;
  }
  std::vector<int64_t> table(narrow->count);
  for (size_t i = 0; i < table.size(); ++i) table[i] = number_of(narrow->least + static_cast<int32_t>(i));
  for (size_t row = 0; row < days.size(); ++row) numbers[row] = table[days[row] - narrow->least];
  return numbers;
}

}  // namespace varve
