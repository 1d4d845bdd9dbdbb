// expr/functions/numbers/operands.h: arithmetic on operands other than integers and floats.
#pragma once

#include <optional>

#include "expr/function.h"

namespace varve {

enum class Arithmetic : uint8_t { plus, minus, multiply, divide, int_div, modulo };

// Checks that there are two operands. Binds the call if one is a decimal, a date, an interval, a tuple or an array.
// Otherwise both are integers or floats afterwards.
std::optional<BoundFunction> bind_special_operands(CallSite& call, Arithmetic operation);

// At least one operand is a Decimal, and the other is a Decimal or an integer.
BoundFunction bind_decimal_arithmetic(CallSite& call, Arithmetic operation);

// Calls the function on each field of the arguments that are tuples, with the other arguments as they are.
ExpressionPtr apply_to_fields(const CallSite& call);

[[noreturn]] void fail_division_by_zero();

}  // namespace varve
