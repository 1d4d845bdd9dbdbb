// expr/functions/arrays/element_order.h: compares the elements of arrays, without a look at their type for each pair.
#pragma once

#include <cmath>

#include "core/types/dispatch.h"
#include "core/vector/sort.h"

namespace varve {

// Calls `action` with a test of whether one position of the flat `elements` comes before another, as compare_rows()
// has it.
template <bool kDescending, typename Action>
void with_element_order(const Vector& elements, const Action& action) {
  if (elements.type().is_nested() || elements.nulls()) {
    return action([&](uint32_t left, uint32_t right) {
      return compare_rows(elements, left, elements, right, {.descending = kDescending}) < 0;
    });
  }
  dispatch_scalar(elements.type().physical(), [&]<typename T>() {
    action([values = elements.values<T>().data()](uint32_t left, uint32_t right) {
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(values[right])) return !std::isnan(values[left]);
      }
      return kDescending ? values[right] < values[left] : values[left] < values[right];
    });
  });
}

}  // namespace varve
