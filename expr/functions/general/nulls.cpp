// Testing for NULL, replacing it and making it.
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/general/choose.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

template <bool kWantsNull>
BoundFunction bind_null_test(CallSite& call) {
  call.require_count(1);
  if (!call.type(0).is_nullable()) return replace_with(make_literal(!kWantsNull));
  const auto kernel = [](const Batch& batch) {
    const Buffer found = filled_mask(!kWantsNull, batch.rows);
    if (batch[0].nulls()) (kWantsNull ? mask_or : mask_and_not)(found, batch[0].null_buffer(), batch.rows);
    return Vector::wrap(batch.result_type, found, batch.rows);
  };
  return {.result_type = TypeId::uint8, .kernel = kernel};
}

Vector first_present(const Batch& batch) {
  Vector result = batch[batch.size() - 1];
  for (size_t index = batch.size() - 1; index-- > 0;) {
    const Buffer nulls = null_mask(batch[index]);
    result = nulls ? choose(batch.result_type, nulls, result, batch[index]) : batch[index];
  }
  return result;
}

BoundFunction bind_coalesce(CallSite& call) {
  Expressions reachable;
  for (const ExpressionPtr& argument : call.expressions()) {
    if (argument->type() == Type::null()) continue;
    reachable.push_back(argument);
    if (!argument->type().is_nullable()) break;
  }
  if (reachable.size() <= 1) return replace_with(reachable.empty() ? make_literal({}) : reachable[0]);
  if (reachable.size() < call.size()) return replace_with(call.call("coalesce", std::move(reachable)));
  const bool may_be_null = reachable.back()->type().is_nullable();
  return {.result_type = unify_arguments(call).nullable(may_be_null), .kernel = first_present};
}

BoundFunction bind_if_null(CallSite& call) {
  call.require_count(2);
  return bind_coalesce(call);
}

BoundFunction bind_first_non_default(CallSite& call) {
  call.require_count(1, CallSite::kAnyCount);
  const Type type = unify(call.expressions());
  Expressions branches;
  for (const ExpressionPtr& value : call.expressions()) {
    const ExpressionPtr unset = call.call("defaultValueOfArgumentType", {value});
    branches.push_back(value->type().is_nullable() ? call.call("isNotNull", {value})
                                                   : call.call("notEquals", {value, unset}));
    branches.push_back(value);
  }
  branches.push_back(call.call("defaultValueOfArgumentType", {make_cast(call.expression(0), type)}));
  return replace_with(call.call("multiIf", std::move(branches)));
}

BoundFunction bind_null_if(CallSite& call) {
  call.require_count(2);
  return replace_with(call.call("if", {call.call("equals", call.expressions()), make_literal({}), call.expression(0)}));
}

BoundFunction bind_assume_not_null(CallSite& call) {
  call.require_count(1);
  const Type type = call.type(0);
  if (!type.is_nullable()) return replace_with(call.expression(0));
  const auto kernel = [](const Batch& batch) {
    if (batch.result_type.id() == TypeId::nothing)
      throw Error(ErrorCode::ILLEGAL_COLUMN, "assumeNotNull(NULL) has no value.");
    return cast(batch[0], batch.result_type, CastMode::checked);
  };
  return {.result_type = type.plain(), .kernel = kernel, .can_throw = type.id() == TypeId::nothing};
}

BoundFunction bind_to_nullable(CallSite& call) {
  call.require_count(1);
  return replace_with(make_cast(call.expression(0), call.expression(0)->type().nullable()));
}

BoundFunction bind_is_nullable(CallSite& call) {
  call.require_count(1);
  return replace_with(make_literal(call.type(0).is_nullable()));
}

BoundFunction bind_is_zero_or_null(CallSite& call) {
  call.require_count(1);
  return replace_with(call.call("ifNull", {call.call("not", call.expressions()), make_literal(1)}));
}

}  // namespace

void register_nulls(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.nulls = Nulls::visible;
    registry.add(std::move(function));
  };
  add({.name = "isNull",
       .ignores_case = true,
       .summary = "x IS NULL.",
       .example = {"isNull(NULL)", "1"},
       .bind = bind_null_test<true>,
       .keeps_low_cardinality = false});
  add({.name = "isNotNull",
       .summary = "x IS NOT NULL.",
       .example = {"isNotNull(NULL)", "0"},
       .bind = bind_null_test<false>,
       .keeps_low_cardinality = false});
  add({.name = "firstNonDefault",
       .summary = "The first argument that is not its type's default, which is NULL for a Nullable type.",
       .example = {"firstNonDefault(0, NULL, 3)", "3"},
       .bind = bind_first_non_default});
  add({.name = "coalesce",
       .ignores_case = true,
       .summary = "The first argument that is not NULL.",
       .example = {"coalesce(NULL, 2, 3)", "2"},
       .bind = bind_coalesce});
  add({.name = "ifNull",
       .ignores_case = true,
       .summary = "The first argument, or the second where the first is NULL.",
       .example = {"ifNull(toUInt8OrNull('x'), 7)", "7"},
       .bind = bind_if_null});
  add({.name = "nullIf",
       .ignores_case = true,
       .summary = "NULL where the two arguments are equal, and otherwise the first.",
       .example = {"nullIf(3, 3)", "NULL"},
       .bind = bind_null_if});
  add({.name = "assumeNotNull",
       .summary = "The value without Nullable in its type. NULL becomes the type's default.",
       .example = {"toTypeName(assumeNotNull(toNullable(1)))", "UInt8"},
       .bind = bind_assume_not_null});
  add({.name = "toNullable",
       .summary = "The value with Nullable in its type.",
       .example = {"toTypeName(toNullable(1))", "Nullable(UInt8)"},
       .bind = bind_to_nullable});
  add({.name = "isNullable",
       .summary = "1 if the argument's type is Nullable.",
       .example = {"isNullable(toNullable(1))", "1"},
       .bind = bind_is_nullable});
  add({.name = "isZeroOrNull",
       .summary = "1 if a number is 0 or NULL.",
       .example = {"isZeroOrNull(0)", "1"},
       .bind = bind_is_zero_or_null});
}

}  // namespace varve
