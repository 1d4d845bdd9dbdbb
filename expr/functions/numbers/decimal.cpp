// Arithmetic on decimals, which is exact or else an error.
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/numbers/operands.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

[[noreturn]] void fail_overflow(const Type& type) {
  throw Error(ErrorCode::DECIMAL_OVERFLOW, "A result does not fit {}. Cast an operand to a wider Decimal.",
              type.name());
}

// The operands are stored as T. `overflows` writes the result of one row, and returns whether it is wrong.
template <typename T, typename Overflows>
Vector checked(const Batch& batch, const Overflows& overflows) {
  const RowReader<T> left(batch[0]);
  const RowReader<T> right(batch[1]);
  Vector result = Vector::allocate(natural_type<T>(), batch.rows);
  const std::span<T> values = result.mutable_values<T>();
  bool failed = false;
  for (size_t row = 0; row < batch.rows; ++row) failed |= overflows(left[row], right[row], &values[row]);
  const Conversion narrowed = convert_numbers(result, batch.result_type, Strictness::range);
  if (failed || first_set(narrowed.failed, batch.rows) < batch.rows) fail_overflow(batch.result_type);
  return narrowed.values;
}

template <typename T>
Vector compute(const Batch& batch, Arithmetic operation, T dividend_factor) {
  switch (operation) {
    case Arithmetic::plus: return checked<T>(batch, [](T a, T b, T* out) { return __builtin_add_overflow(a, b, out); });
    case Arithmetic::minus:
      return checked<T>(batch, [](T a, T b, T* out) { return __builtin_sub_overflow(a, b, out); });
    case Arithmetic::multiply:
      return checked<T>(batch, [](T a, T b, T* out) { return __builtin_mul_overflow(a, b, out); });
    default: break;
  }
  return checked<T>(batch, [&](T dividend, T divisor, T* out) {
    if (divisor == 0) fail_division_by_zero();
    if (__builtin_mul_overflow(dividend, dividend_factor, &dividend)) return true;
    if (dividend == std::numeric_limits<T>::min()) return true;
    *out = operation == Arithmetic::modulo ? dividend % divisor : dividend / divisor;
    return false;
  });
}

// The result is as wide as the wider Decimal. An integer never widens it.
Type result_type(const Type& left, const Type& right, Arithmetic operation) {
  if (left.is_integer() != right.is_integer() && operation != Arithmetic::int_div) {
    return left.is_integer() ? right : left;
  }
  const size_t width = std::max(left.is_integer() ? 0 : left.width(), right.is_integer() ? 0 : right.width());
  switch (operation) {
    case Arithmetic::int_div: return Type::integer(true, left.width());
    case Arithmetic::multiply: return decimal_of_width(width, left.scale() + right.scale());
    case Arithmetic::divide: return decimal_of_width(width, left.scale());
    default: return decimal_of_width(width, std::max(left.scale(), right.scale()));
  }
}

}  // namespace

BoundFunction bind_decimal_arithmetic(CallSite& call, Arithmetic operation) {
  const Type left = call.type(0);
  const Type right = call.type(1);
  const Type result = result_type(left, right, operation);
  const bool keeps_scales = operation == Arithmetic::multiply || operation == Arithmetic::divide;
  const bool is_wide = result.width() == 16 || operation == Arithmetic::divide;
  for (const size_t index : {0, 1}) {
    const unsigned scale = keeps_scales ? call.type(index).scale() : std::max(left.scale(), right.scale());
    if (call.type(index).width() != (is_wide ? 16 : 8) || call.type(index).scale() != scale ||
        call.type(index).is_integer()) {
      call.convert(index, decimal_of_width(is_wide ? 16 : 8, scale));
    }
  }
  const unsigned extra_digits = operation == Arithmetic::divide ? result.scale() + right.scale() - left.scale() : 0;
  if (extra_digits > 38) fail_overflow(result);
  const auto kernel = [operation, is_wide, factor = power_of_ten(extra_digits)](const Batch& batch) {
    return is_wide ? compute<Int128>(batch, operation, factor) : compute<int64_t>(batch, operation, 1);
  };
  return {.result_type = result, .kernel = kernel, .can_throw = true};
}

}  // namespace varve
