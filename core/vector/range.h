// core/vector/range.h: the least and the greatest of some integers.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "core/simd.h"

namespace varve {

// Requires at least one value.
template <typename T>
VARVE_SIMD std::pair<T, T> integer_range(std::span<const T> values) {
  T low = values[0];
  T high = values[0];
  for (const T value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {low, high};
}

}  // namespace varve
