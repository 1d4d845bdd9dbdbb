#include "expr/evaluation/apply.h"

#include <algorithm>

#include "expr/evaluation/masks.h"
#include "expr/function.h"

namespace varve {
namespace {

Vector retyped(Vector values, const Type& type) {
  if (values.type() == type) return values;
  return values.with_type(type);
}

// Strips what the kernel is not to see, and returns the rows where an argument is NULL if that is among it.
Buffer simplify_arguments(const BoundFunction& function, std::vector<Vector>& arguments, size_t rows) {
  Buffer nulls;
  for (Vector& argument : arguments) {
    if (argument.is_dictionary() && !function.takes_dictionaries) argument = argument.flatten();
    const Type& type = argument.type();
    const bool hides_nulls = type.is_nullable() && function.nulls == Nulls::propagate;
    if (hides_nulls) nulls = either_mask(nulls, null_mask(argument), rows);
    if (hides_nulls || type.is_low_cardinality()) {
      argument = argument.with_type(type.plain().nullable(type.is_nullable() && !hides_nulls));
    }
  }
  return nulls;
}

Vector run_without_nulls(const Expression& call, std::vector<Vector> arguments, const Buffer& nulls, size_t rows) {
  const std::vector<uint32_t> present = rows_where(nulls, false, rows);
  if (present.empty()) return Vector::constant(call.type(), call.type().default_value(), rows);
  for (Vector& argument : arguments) argument = argument.take(present);
  const BoundFunction& function = call.function();
  const Vector dense = function.kernel({arguments, present.size(), function.result_type});
  return spread(retyped(dense, call.type()), present, rows);
}

Vector run(const Expression& call, std::vector<Vector> arguments, size_t rows) {
  const BoundFunction& function = call.function();
  const Buffer nulls = simplify_arguments(function, arguments, rows);
  const bool has_nulls = first_set(nulls, rows) < rows;
  if (has_nulls && (function.can_throw || !call.type().is_nullable())) {
    return run_without_nulls(call, std::move(arguments), nulls, rows);
  }
  Vector result = function.kernel({arguments, rows, function.result_type});
  VARVE_ASSERT(result.size() == rows);
  if (has_nulls) {
    result = result.flatten();
    result.set_nulls(either_mask(nulls, result.null_buffer(), rows));
  }
  return retyped(std::move(result), call.type());
}

}  // namespace

Vector apply_function(const Expression& call, std::vector<Vector> arguments, size_t rows) {
  if (rows == 0) return default_vector(call.type(), 0);
  const auto is_constant = [](const Vector& argument) { return argument.is_constant(); };
  if (arguments.empty() || !std::all_of(arguments.begin(), arguments.end(), is_constant)) {
    return run(call, std::move(arguments), rows);
  }
  if (call.function().volatility == Volatility::row) {
    arguments[0] = arguments[0].flatten();
    return run(call, std::move(arguments), rows);
  }
  for (Vector& argument : arguments) argument = Vector(argument.base());
  return Vector::constant(run(call, std::move(arguments), 1), 0, rows);
}

}  // namespace varve
