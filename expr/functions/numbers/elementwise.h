// expr/functions/numbers/elementwise.h: vectorized loops over two operands of one type.
#pragma once

#include "core/simd.h"
#include "core/vector/vector.h"

namespace varve {

// Flattening inlines `operation` before the loop is cloned for each CPU.
template <typename Out, typename In, typename Operation>
[[gnu::flatten]] VARVE_SIMD void combine_values(const In* left, bool left_is_constant, const In* right,
                                                bool right_is_constant, size_t rows, Out* __restrict out,
                                                Operation operation) {
  if (right_is_constant) {
    const In constant = *right;
    for (size_t row = 0; row < rows; ++row) out[row] = operation(left[row], constant);
  } else if (left_is_constant) {
    const In constant = *left;
    for (size_t row = 0; row < rows; ++row) out[row] = operation(constant, right[row]);
  } else {
    for (size_t row = 0; row < rows; ++row) out[row] = operation(left[row], right[row]);
  }
}

// One operand is flat, and the other is flat or constant. `operation` must not throw.
template <typename In, typename Out = In, typename Operation>
Vector combine(const Vector& left, const Vector& right, const Type& result_type, Operation operation) {
  Vector result = Vector::allocate(result_type, left.size());
  combine_values(left.base().values<In>().data(), left.is_constant(), right.base().values<In>().data(),
                 right.is_constant(), left.size(), result.mutable_values<Out>().data(), operation);
  return result;
}

}  // namespace varve
