// intDiv and %, which avoid the CPU's slow integer division wherever they can.
#include <bit>
#include <cmath>

#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/numbers/elementwise.h"
#include "expr/functions/numbers/operands.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// Divides by a constant above 1 with a multiplication and two shifts (Granlund and Montgomery, 1994).
class Reciprocal {
 public:
  explicit Reciprocal(uint64_t divisor)
      : shift_(static_cast<int>(std::bit_width(divisor - 1)) - 1),
        multiplier_(static_cast<uint64_t>((((UInt128{2} << shift_) - divisor) << 64) / divisor) + 1) {}

  uint64_t divide(uint64_t dividend) const {
    const auto high = static_cast<uint64_t>(UInt128{multiplier_} * dividend >> 64);
    return (((dividend - high) >> 1) + high) >> shift_;
  }
  int64_t divide(int64_t dividend) const {
    const int64_t sign = dividend >> 63;
    return (static_cast<int64_t>(divide(static_cast<uint64_t>((dividend ^ sign) - sign))) ^ sign) - sign;
  }

 private:
  int shift_;
  uint64_t multiplier_;
};

// No divisor is 0, and no quotient overflows.
template <typename T, bool kRemainder>
Vector divide_safely(const Vector& left, const Vector& right) {
  const auto result = [](T dividend, T divisor, T quotient) {
    return kRemainder ? dividend - quotient * divisor : quotient;
  };
  if constexpr (sizeof(T) == 4) {
    // A double holds these operands and their quotient's whole part exactly, and its division vectorizes.
    return combine<T>(left, right, left.type(), [&](T dividend, T divisor) {
      return result(dividend, divisor, static_cast<T>(static_cast<double>(dividend) / divisor));
    });
  } else {
    if constexpr (sizeof(T) == 8) {
      if (const T constant = right.base().values<T>()[0]; right.is_constant() && constant > 1) {
        return combine<T>(left, right, left.type(), [&, reciprocal = Reciprocal(constant)](T dividend, T divisor) {
          return result(dividend, divisor, reciprocal.divide(dividend));
        });
      }
    }
    return combine<T>(left, right, left.type(),
                      [&](T dividend, T divisor) { return result(dividend, divisor, dividend / divisor); });
  }
}

// `lowest` is the one dividend whose negation the result cannot hold.
template <typename T>
void check_divisors(const Batch& batch, T lowest) {
  if (batch[1].is_constant() && batch[1].base().values<T>()[0] > 0) return;
  const RowReader<T> dividends(batch[0]);
  const RowReader<T> divisors(batch[1]);
  for (size_t row = 0; row < batch.rows; ++row) {
    if (divisors[row] == 0) fail_division_by_zero();
    if (std::is_signed_v<T> && divisors[row] == static_cast<T>(-1) && dividends[row] == lowest) {
      throw Error(ErrorCode::ILLEGAL_DIVISION, "The lowest signed number cannot be divided by -1. Use a wider type.");
    }
  }
}

template <bool kRemainder>
Vector divide_integers(const Batch& batch) {
  const Vector wide = dispatch_integer(batch[0].type().physical(), [&]<typename T>() -> Vector {
    if constexpr (sizeof(T) >= 4) {
      const size_t unused_bits = kRemainder ? 0 : 8 * (sizeof(T) - std::min(sizeof(T), batch.result_type.width()));
      check_divisors<T>(batch, std::numeric_limits<T>::min() >> unused_bits);
      return divide_safely<T, kRemainder>(batch[0], batch[1]);
    }
    VARVE_UNREACHABLE();
  });
  return wrap_numbers(wide, batch.result_type);
}

bool is_positive_constant(const CallSite& call, size_t index) {
  return call.is_constant(index) && !call.constant(index).is_null() && call.constant(index).as<double>() > 0;
}

// Converts both integers to the narrowest type of at least 32 bits that holds them.
void widen_integers(CallSite& call) {
  Type type = TypeId::int128;
  for (const TypeId id :
       {TypeId::int32, TypeId::uint32, TypeId::int64, TypeId::uint64, TypeId::int128, TypeId::uint128}) {
    const auto holds = [&](size_t index) {
      if (!call.is_constant(index)) return is_lossless_cast(call.type(index), id);
      return !cast(call.expression(index)->constant(), id, CastMode::or_null).is_null(0);
    };
    if (holds(0) && holds(1)) {
      type = id;
      break;
    }
  }
  call.convert(0, type);
  call.convert(1, type);
}

Vector divide_floats_to_integers(const Batch& batch) {
  const Vector quotients = combine<double>(batch[0], batch[1], TypeId::float64, std::divides());
  const Conversion whole = convert_numbers(quotients, batch.result_type, Strictness::range);
  if (first_set(whole.failed, batch.rows) == batch.rows) return whole.values;
  throw Error(ErrorCode::ILLEGAL_DIVISION, "A quotient is not finite, or does not fit {}.", batch.result_type.name());
}

BoundFunction bind_int_div(CallSite& call) {
  if (auto special = bind_special_operands(call, Arithmetic::int_div)) return std::move(*special);
  const Type type = Type::integer(!call.type(0).is_unsigned() || !call.type(1).is_unsigned(), call.type(0).width());
  if (call.type(0).is_float() || call.type(1).is_float()) {
    call.convert(0, TypeId::float64);
    call.convert(1, TypeId::float64);
    return {.result_type = type, .kernel = divide_floats_to_integers, .can_throw = true};
  }
  const bool is_safe = is_positive_constant(call, 1);
  const bool keeps_order = is_safe && type.is_signed() == call.type(0).is_signed();
  widen_integers(call);
  return {.result_type = type,
          .kernel = divide_integers<false>,
          .can_throw = !is_safe,
          .monotonicity = keeps_order ? Monotonicity::increasing : Monotonicity::none};
}

BoundFunction bind_modulo(CallSite& call) {
  if (auto special = bind_special_operands(call, Arithmetic::modulo)) return std::move(*special);
  if (call.type(0).is_float() || call.type(1).is_float()) {
    call.convert(0, TypeId::float64);
    call.convert(1, TypeId::float64);
    return {.result_type = TypeId::float64,
            .kernel = row_kernel([](double left, double right) { return left - std::trunc(left / right) * right; })};
  }
  const bool is_signed = call.type(0).is_signed();
  const Type type = Type::integer(is_signed, is_signed ? next_width(call.type(1).width()) : call.type(1).width());
  const bool is_safe = is_positive_constant(call, 1);
  widen_integers(call);
  return {.result_type = type, .kernel = divide_integers<true>, .can_throw = !is_safe};
}

BoundFunction bind_positive_modulo(CallSite& call) {
  call.require_count(2);
  const ExpressionPtr remainder = call.call("modulo", call.expressions());
  const ExpressionPtr raised = call.call("plus", {remainder, call.call("abs", {call.expression(1)})});
  const Type type = remainder->type().is_integer() ? Type::integer(false, call.type(1).width()) : remainder->type();
  const auto convert = [&](const ExpressionPtr& value) {
    return make_cast(value, type.nullable(remainder->type().is_nullable()));
  };
  return replace_with(
      call.call("if", {call.call("less", {remainder, make_literal(0)}), convert(raised), convert(remainder)}));
}

// `function` of the two arguments, except where the divisor is 0.
Bind unless_by_zero(std::string_view function, bool gives_null) {
  return [=](CallSite& call) {
    call.require_count(2);
    const ExpressionPtr& divisor = call.expression(1);
    const ExpressionPtr is_zero = call.call("equals", {divisor, make_literal(0)});
    const ExpressionPtr harmless = call.call("if", {is_zero, make_cast(make_literal(1), divisor->type()), divisor});
    const ExpressionPtr result = call.call(function, {call.expression(0), harmless});
    const ExpressionPtr fallback = gives_null ? make_literal({}) : make_cast(make_literal(0), result->type());
    return replace_with(call.call("if", {is_zero, fallback, result}));
  };
}

}  // namespace

void register_division(FunctionRegistry& registry) {
  registry.add({.name = "intDiv",
                .summary = "a DIV b: the quotient, rounded toward zero. Dividing by 0 is an error.",
                .example = {"intDiv(-7, 2)", "-3"},
                .bind = bind_int_div});
  registry.add({.name = "modulo",
                .aliases = {"mod"},
                .ignores_case = true,
                .summary = "a % b: the remainder, with the sign of a. Dividing an integer by 0 is an error.",
                .example = {"-7 % 3", "-1"},
                .bind = bind_modulo});
  registry.add({.name = "positiveModulo",
                .aliases = {"pmod", "positive_modulo"},
                .ignores_case = true,
                .summary = "The remainder that is never negative.",
                .example = {"positiveModulo(-7, 3)", "2"},
                .bind = bind_positive_modulo});
  const auto add_guarded = [&](std::string_view function, bool gives_null) {
    const std::string name = fmt::format("{}Or{}", function, gives_null ? "Null" : "Zero");
    const std::string fallback = gives_null ? "NULL" : "0";
    registry.add({.name = name,
                  .summary = fmt::format("Like {}, but {} where the divisor is 0.", function, fallback),
                  .example = {name + "(7, 0)", fallback},
                  .bind = unless_by_zero(function, gives_null)});
  };
  add_guarded("intDiv", false);
  add_guarded("intDiv", true);
  add_guarded("modulo", false);
  add_guarded("modulo", true);
  add_guarded("divide", true);
}

}  // namespace varve
