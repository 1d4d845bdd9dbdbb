// storage/encoding/value_range.h: the least and the greatest of some numbers.
#pragma once

#include <cstddef>
#include <utility>

#include "core/simd.h"

namespace varve {

// Requires at least one value. NaN is passed over, unless it comes first.
template <typename T>
VARVE_SIMD static std::pair<T, T> value_range(const T* values, size_t count) {
  T least = values[0];
  T greatest = values[0];
  for (size_t i = 0; i < count; ++i) {
    least = values[i] < least ? values[i] : least;
    greatest = values[i] > greatest ? values[i] : greatest;
  }
  return {least, greatest};
}

}  // namespace varve
