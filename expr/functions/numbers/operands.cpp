#include "expr/functions/numbers/operands.h"

#include "expr/cast/conversion.h"
#include "expr/functions/arrays/aggregation.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/typing.h"
#include "expr/recipe.h"

namespace varve {
namespace {

bool is_interval(const Type& type) { return type.id() == TypeId::interval; }
bool has_time_of_day(const Type& type) { return type.id() == TypeId::datetime || type.id() == TypeId::datetime64; }

bool is_intervals(const Type& type) {
  return is_interval(type) || (type.id() == TypeId::tuple && !type.fields().empty() && is_interval(type.fields()[0]));
}

ExpressionPtr cast_keeping_nulls(const ExpressionPtr& value, const Type& target) {
  return make_cast(value, target.nullable(value->type().is_nullable()));
}

// Arithmetic on the stored integers, whose result is taken as a stored value of `type`.
BoundFunction on_stored_numbers(CallSite& call, const Type& type) {
  const ExpressionPtr number = call.call(call.name(), {cast_keeping_nulls(call.expression(0), TypeId::int64),
                                                       cast_keeping_nulls(call.expression(1), TypeId::int64)});
  const auto wrap = [](const Batch& batch) { return wrap_numbers(batch[0], batch.result_type); };
  BoundFunction narrow{.result_type = type,
                       .kernel = with_recipe(wrap, {std::string(call.name()), call.expressions()})};
  return replace_with(make_bound_call("reinterpret", type.nullable(number->type().is_nullable()), {number}, narrow));
}

Expressions each_interval(const ExpressionPtr& intervals) {
  return is_interval(intervals->type()) ? Expressions{intervals} : fields_of(intervals);
}

ExpressionPtr shift_by_intervals(const CallSite& call, bool adds) {
  ExpressionPtr time = call.expression(0);
  if (time->type().is_string()) time = call.call("toDateTime64", {time});
  for (const ExpressionPtr& interval : each_interval(call.expression(1))) {
    call.require(1, is_interval(interval->type()), "an interval");
    const std::string_view unit = interval_unit_name(interval->type().interval_unit());
    time = call.call(fmt::format("{}{}s", adds ? "add" : "subtract", unit),
                     {time, cast_keeping_nulls(interval, TypeId::int64)});
  }
  return time;
}

// Intervals of different units stay apart, in a tuple.
BoundFunction combine_intervals(CallSite& call, bool adds) {
  if (is_interval(call.type(0)) && call.type(0) == call.type(1)) return on_stored_numbers(call, call.type(0));
  Expressions intervals = each_interval(call.expression(0));
  for (const ExpressionPtr& interval : each_interval(call.expression(1))) {
    intervals.push_back(adds ? interval : call.call("negate", {interval}));
  }
  return replace_with(call.call("tuple", std::move(intervals)));
}

BoundFunction subtract_times(CallSite& call) {
  const Type left = call.type(0);
  const Type right = call.type(1);
  if (left.id() == right.id() && left.id() != TypeId::datetime64) return on_stored_numbers(call, TypeId::int32);
  call.require(1, has_time_of_day(left) && has_time_of_day(right), "a number, an interval or a " + left.name());
  const Type seconds = decimal_of_width(8, std::max(left.scale(), right.scale()));
  return replace_with(call.call(
      "minus", {cast_keeping_nulls(call.expression(0), seconds), cast_keeping_nulls(call.expression(1), seconds)}));
}

std::optional<BoundFunction> bind_times(CallSite& call, bool adds) {
  const Type left = call.type(0);
  const Type right = call.type(1);
  if (is_intervals(left) && is_intervals(right)) return combine_intervals(call, adds);
  if (adds && !left.is_temporal() && (right.is_temporal() || (is_intervals(left) && right.is_string()))) {
    return replace_with(call.call("plus", {call.expression(1), call.expression(0)}));
  }
  if ((left.is_temporal() || left.is_string()) && is_intervals(right))
    return replace_with(shift_by_intervals(call, adds));
  if (!left.is_temporal()) return std::nullopt;
  if (right.is_temporal() && !adds) return subtract_times(call);
  call.require(1, is_plain_number(right), "a number or an interval");
  if (left.id() != TypeId::datetime64) return on_stored_numbers(call, left);
  return replace_with(call.call(adds ? "addSeconds" : "subtractSeconds",
                                {call.expression(0), cast_keeping_nulls(call.expression(1), TypeId::int64)}));
}

ExpressionPtr apply_to_elements(const CallSite& call) {
  Expressions parameters;
  Expressions operands = call.expressions();
  Expressions arguments = {nullptr};
  for (ExpressionPtr& operand : operands) {
    if (operand->type().id() != TypeId::array) continue;
    arguments.push_back(operand);
    operand = make_parameter(parameters.size(), operand->type().element());
    parameters.push_back(operand);
  }
  arguments[0] = make_lambda(parameters, call.call(call.name(), std::move(operands)));
  return call.call("arrayMap", std::move(arguments));
}

}  // namespace

std::optional<BoundFunction> bind_special_operands(CallSite& call, Arithmetic operation) {
  call.require_count(2);
  const auto either_is = [&](TypeId id) { return call.type(0).id() == id || call.type(1).id() == id; };
  if (operation == Arithmetic::plus || operation == Arithmetic::minus) {
    if (auto bound = bind_times(call, operation == Arithmetic::plus)) return bound;
  }
  if (either_is(TypeId::aggregate_function) && operation == Arithmetic::plus) return bind_state_sum(call);
  if (either_is(TypeId::aggregate_function) && operation == Arithmetic::multiply) return bind_state_multiple(call);
  if (either_is(TypeId::array)) return replace_with(apply_to_elements(call));
  if (either_is(TypeId::tuple)) return replace_with(apply_to_fields(call));

  for (const size_t index : {0, 1}) {
    const Type type = call.type(index);
    const bool is_count = type.id() == TypeId::date || type.id() == TypeId::datetime;
    if (type.id() == TypeId::ipv4 || (is_count && operation == Arithmetic::modulo)) {
      call.convert(index, Type::integer(false, type.width()));
    }
    call.require_number(index);
  }
  if (!either_is(TypeId::decimal)) return std::nullopt;
  if (!call.type(0).is_float() && !call.type(1).is_float()) return bind_decimal_arithmetic(call, operation);
  call.convert(0, TypeId::float64);
  call.convert(1, TypeId::float64);
  return std::nullopt;
}

ExpressionPtr apply_to_fields(const CallSite& call) {
  const size_t size = call.type(call.type(0).id() == TypeId::tuple ? 0 : 1).fields().size();
  Expressions results;
  for (size_t position = 1; position <= size; ++position) {
    Expressions operands = call.expressions();
    for (size_t index = 0; index < operands.size(); ++index) {
      if (call.type(index).id() != TypeId::tuple) continue;
      call.require(index, call.type(index).fields().size() == size, fmt::format("a tuple of {} fields", size));
      operands[index] = call.call("tupleElement", {operands[index], make_literal(position)});
    }
    results.push_back(call.call(call.name(), std::move(operands)));
  }
  return call.call("tuple", std::move(results));
}

void fail_division_by_zero() {
  throw Error(ErrorCode::ILLEGAL_DIVISION,
              "Division by zero. Guard it with if(), or use intDivOrZero or moduloOrZero.");
}

}  // namespace varve
