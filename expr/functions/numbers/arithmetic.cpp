// +, -, * and /. Both operands are converted to the result's type, in which integers wrap around.
#include <cmath>
#include <numeric>

#include "core/types/dispatch.h"
#include "expr/functions/families.h"
#include "expr/functions/numbers/elementwise.h"
#include "expr/functions/numbers/operands.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

Type wider_type(const Type& left, const Type& right, bool is_signed) {
  if (left.is_float() || right.is_float()) return TypeId::float64;
  return Type::integer(is_signed || left.is_signed() || right.is_signed(),
                       next_width(std::max(left.width(), right.width())));
}

// How the result follows the operand that is not constant, supposing that nothing wraps around.
Monotonicity direction(const CallSite& call, Arithmetic operation) {
  if (call.is_constant(0) == call.is_constant(1)) return Monotonicity::none;
  const Value constant = call.constant(call.is_constant(0) ? 0 : 1);
  if (constant.is_null() || !std::isfinite(constant.as<double>())) return Monotonicity::none;
  if (operation == Arithmetic::plus) return Monotonicity::increasing;
  if (operation == Arithmetic::minus) return call.is_constant(1) ? Monotonicity::increasing : Monotonicity::decreasing;
  if (constant == 0 || (operation == Arithmetic::divide && call.is_constant(0))) return Monotonicity::none;
  return constant.as<double>() > 0 ? Monotonicity::increasing : Monotonicity::decreasing;
}

// The sign does not change the bits of a sum, a difference or a product.
template <typename Operation>
Vector compute(const Batch& batch) {
  const Type& type = batch.result_type;
  if (type.is_float()) return combine<double>(batch[0], batch[1], type, Operation());
  return dispatch_width(type.width(), [&]<typename T>() { return combine<T>(batch[0], batch[1], type, Operation()); });
}

template <Arithmetic kOperation, typename Operation>
BoundFunction bind_wrapping(CallSite& call) {
  if (auto special = bind_special_operands(call, kOperation)) return std::move(*special);
  const Type type = wider_type(call.type(0), call.type(1), kOperation == Arithmetic::minus);
  const bool may_wrap = type.is_integer() && std::max(call.type(0).width(), call.type(1).width()) == type.width();
  call.convert(0, type);
  call.convert(1, type);
  return {.result_type = type,
          .kernel = compute<Operation>,
          .monotonicity = may_wrap ? Monotonicity::none : direction(call, kOperation)};
}

BoundFunction bind_divide(CallSite& call) {
  if (auto special = bind_special_operands(call, Arithmetic::divide)) return std::move(*special);
  call.convert(0, TypeId::float64);
  call.convert(1, TypeId::float64);
  return {.result_type = TypeId::float64,
          .kernel =
              [](const Batch& batch) { return combine<double>(batch[0], batch[1], batch.result_type, std::divides()); },
          .monotonicity = direction(call, Arithmetic::divide)};
}

// A kernel that applies a generic function of one number, whose result has the layout of its argument.
template <typename Change>
Kernel for_any_number(Change change) {
  return [change](const Batch& batch) {
    return dispatch_number(batch[0].type().physical(),
                           [&]<typename T>() { return map_rows(batch, [&](T value) -> T { return change(value); }); });
  };
}

BoundFunction bind_negate(CallSite& call) {
  call.require_count(1);
  Type type = call.type(0);
  if (type.id() == TypeId::tuple) return replace_with(apply_to_fields(call));
  call.require(0, type.is_number() || type.id() == TypeId::interval, "a number");
  const bool may_wrap = type.is_signed() || (type.is_unsigned() && type.width() >= 8);
  if (type.is_unsigned()) type = Type::integer(true, next_width(type.width()));
  call.convert(0, type);
  return {.result_type = type,
          .kernel = for_any_number(std::negate()),
          .monotonicity = may_wrap ? Monotonicity::none : Monotonicity::decreasing};
}

BoundFunction bind_abs(CallSite& call) {
  call.require_count(1);
  call.require_number(0);
  const Type type = call.type(0);
  const auto magnitude = [](auto value) { return value > 0 ? value : 0 - value; };
  if (type.is_unsigned()) return replace_with(call.expression(0));
  return {.result_type = type.is_signed() ? Type::integer(false, type.width()) : type,
          .kernel = for_any_number(magnitude)};
}

int8_t sign(double value) noexcept { return static_cast<int8_t>(value == 0 ? 0 : value < 0 ? -1 : 1); }

template <bool kMultiple>
BoundFunction bind_common_factor(CallSite& call) {
  call.require_count(2);
  call.require_integer(0);
  call.require_integer(1);
  const Type type = wider_type(call.type(0), call.type(1), false);
  call.convert(0, TypeId::int128);
  call.convert(1, TypeId::int128);
  const auto kernel = [](const Batch& batch) {
    const Type wide = TypeId::uint128;
    const Vector results = map_rows({batch.arguments, batch.rows, wide}, [](Int128 left, Int128 right) {
      if (left == 0 || right == 0) fail_division_by_zero();
      const UInt128 first = left < 0 ? -left : left;
      const UInt128 second = right < 0 ? -right : right;
      const UInt128 divisor = std::gcd(first, second);
      return kMultiple ? first / divisor * second : divisor;
    });
    return cast(results, batch.result_type);
  };
  return {.result_type = type, .kernel = kernel, .can_throw = true};
}

}  // namespace

void register_arithmetic(FunctionRegistry& registry) {
  registry.add({.name = "plus",
                .aliases = {"tuplePlus", "vectorSum"},
                .summary = "a + b. A date or a time can be given a number or an interval.",
                .example = {"toDate('2024-02-28') + 2", "2024-03-01"},
                .bind = bind_wrapping<Arithmetic::plus, std::plus<>>});
  registry.add({.name = "minus",
                .aliases = {"tupleMinus", "vectorDifference"},
                .summary = "a - b, always signed. Two dates give days, and two times give seconds.",
                .example = {"1 - 2", "-1"},
                .bind = bind_wrapping<Arithmetic::minus, std::minus<>>});
  registry.add({.name = "multiply",
                .aliases = {"tupleMultiply", "tupleMultiplyByNumber"},
                .summary = "a * b.",
                .example = {"200 * 200", "40000"},
                .bind = bind_wrapping<Arithmetic::multiply, std::multiplies<>>});
  registry.add({.name = "divide",
                .aliases = {"tupleDivide", "tupleDivideByNumber"},
                .summary = "a / b, as Float64 unless an operand is a Decimal.",
                .example = {"7 / 2", "3.5"},
                .bind = bind_divide});
  registry.add({.name = "negate",
                .aliases = {"tupleNegate"},
                .summary = "-a, always signed.",
                .example = {"negate(255)", "-255"},
                .bind = bind_negate});
  registry.add({.name = "abs",
                .ignores_case = true,
                .summary = "A number without its sign.",
                .example = {"abs(-128)", "128"},
                .bind = bind_abs});
  registry.add({.name = "sign",
                .ignores_case = true,
                .summary = "-1, 0 or 1, by the sign of a number.",
                .example = {"sign(-0.5)", "-1"},
                .bind = row_function<sign>()});
  registry.add({.name = "gcd",
                .summary = "The greatest common divisor of two integers that are not 0.",
                .example = {"gcd(12, 18)", "6"},
                .bind = bind_common_factor<false>});
  registry.add({.name = "lcm",
                .summary = "The least common multiple of two integers that are not 0.",
                .example = {"lcm(4, 6)", "12"},
                .bind = bind_common_factor<true>});
}

}  // namespace varve
