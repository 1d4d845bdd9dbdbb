// Binding a call: the checks that a function asks for, and the rules that hold for every function.
#include "expr/function.h"

#include <algorithm>

#include "expr/evaluation/apply.h"
#include "expr/evaluator.h"
#include "expr/functions/typing.h"
#include "expr/recipe.h"
#include "expr/registry.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// A function of nothing but NULL is NULL, whatever it would say to the other arguments.
ExpressionPtr absorb_nothing(const Expressions& arguments) {
  ExpressionPtr result;
  for (const ExpressionPtr& argument : arguments) {
    if (argument->is_lambda() || argument->type().id() != TypeId::nothing) continue;
    if (argument->type().is_nullable()) return make_literal({});
    result = argument;
  }
  return result;
}

bool has_nullable(const Expressions& arguments) {
  return std::any_of(arguments.begin(), arguments.end(), [](const ExpressionPtr& argument) {
    return !argument->is_lambda() && argument->type().is_nullable();
  });
}

ExpressionPtr fold(const ExpressionPtr& call) {
  const Expressions& arguments = call->arguments();
  const auto is_fixed = [](const ExpressionPtr& argument) {
    return argument->is_constant() || (argument->is_lambda() && columns_used(argument).empty());
  };
  if (!call->is_deterministic() || !std::all_of(arguments.begin(), arguments.end(), is_fixed)) return call;
  if (!arguments.empty() && arguments[0]->is_lambda()) {
    return make_constant(Evaluator({call}, {}).evaluate({.rows = 1}).columns[0], 0, call->volatility());
  }
  std::vector<Vector> values;
  values.reserve(arguments.size());
  for (const ExpressionPtr& argument : arguments) values.push_back(argument->constant());
  return make_constant(apply_function(*call, std::move(values), 1), 0, call->volatility());
}

std::string describe_count(size_t least, size_t most) {
  const std::string_view noun = (most == CallSite::kAnyCount ? least : most) == 1 ? "argument" : "arguments";
  if (least == most) return fmt::format("{} {}", least, noun);
  if (most == CallSite::kAnyCount) return fmt::format("at least {} {}", least, noun);
  return fmt::format("{} to {} {}", least, most, noun);
}

}  // namespace

ExpressionPtr make_bound_call(std::string_view name, const Type& type, Expressions arguments, BoundFunction function) {
  return fold(std::make_shared<Expression>(
      Expression::Parts{.kind = Expression::Kind::call,
                        .type = type,
                        .name = std::string(name),
                        .arguments = std::move(arguments),
                        .function = std::make_shared<BoundFunction>(std::move(function))}));
}

ExpressionPtr make_call(std::string_view name, Expressions arguments, const FunctionContext& context) {
  const ScalarFunction& function = FunctionRegistry::instance().get(name);
  if (function.nulls == Nulls::propagate) {
    if (ExpressionPtr nothing = absorb_nothing(arguments)) return nothing;
  }
  const bool low_cardinality = function.keeps_low_cardinality && passes_low_cardinality(arguments);

  CallSite call(function.name, arguments, function.nulls, context);
  BoundFunction bound = function.bind(call);
  if (const ExpressionPtr& replacement = bound.replacement) {
    if (!replacement->is_constant() || function.volatility != Volatility::statement) return replacement;
    return make_constant(replacement->constant(), 0, Volatility::statement);
  }
  bound.kernel = with_recipe(std::move(bound.kernel), {function.name, std::move(arguments)});
  bound.nulls = function.nulls;
  bound.volatility = function.volatility;

  Type type = bound.result_type;
  if (function.nulls == Nulls::propagate && has_nullable(call.expressions())) type = nullable_if_possible(type);
  if (low_cardinality) type = low_cardinality_if_possible(type);
  return make_bound_call(function.name, type, call.expressions(), std::move(bound));
}

CallSite::CallSite(std::string_view name, Expressions arguments, Nulls nulls, const FunctionContext& context)
    : name_(name), arguments_(std::move(arguments)), nulls_(nulls), context_(context) {}

const ExpressionPtr& CallSite::expression(size_t index) const {
  require_count(index + 1, kAnyCount);
  return arguments_[index];
}

Type CallSite::type(size_t index) const {
  const Expression& argument = *expression(index);
  const Type& type = argument.type();
  if (argument.is_lambda()) return Type::array(type.low_cardinality(false));
  return type.plain().nullable(nulls_ == Nulls::visible && type.is_nullable());
}

void CallSite::require_count(size_t least, size_t most) const {
  if (size() >= least && size() <= most) return;
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "Function {} takes {}, but was given {}.", name_,
              describe_count(least, most), size());
}

void CallSite::require(size_t index, bool type_is_right, std::string_view expected) const {
  if (!type_is_right) refuse(index, expected);
}

void CallSite::refuse(size_t index, std::string_view expected) const {
  throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Argument {} of function {} must be {}, but it is {}.", index + 1,
              name_, expected, expression(index)->type().name());
}

Value CallSite::constant(size_t index) const {
  if (!is_constant(index)) {
    throw Error(ErrorCode::ILLEGAL_COLUMN, "Argument {} of function {} must be a constant.", index + 1, name_);
  }
  return arguments_[index]->value();
}

std::string CallSite::constant_string(size_t index) const {
  require_string(index);
  const Value value = constant(index);
  require(index, !value.is_null(), "a string that is not NULL");
  return value.string();
}

int64_t CallSite::constant_integer(size_t index) const {
  require_integer(index);
  const Value value = constant(index);
  require(index, !value.is_null(), "an integer that is not NULL");
  return value.as<int64_t>();
}

void CallSite::convert(size_t index, const Type& target) {
  if (type(index) == target) return;
  const bool keeps_nulls = nulls_ == Nulls::propagate && arguments_[index]->type().is_nullable();
  arguments_[index] = make_cast(arguments_[index], keeps_nulls ? nullable_if_possible(target) : target);
}

ExpressionPtr CallSite::call(std::string_view function, Expressions arguments) const {
  return make_call(function, std::move(arguments), context_);
}

void accept_argument(CallSite& call, size_t index, const Type& target) {
  if (target.is_string()) return call.require_string(index);
  if (target.is_integer()) call.require_integer(index);
  call.require_number(index);
  call.convert(index, target);
}

}  // namespace varve
