// IN and NOT IN.
#include <algorithm>

#include "expr/evaluation/masks.h"
#include "expr/functions/arrays/members.h"
#include "expr/functions/families.h"
#include "expr/functions/general/comparison.h"
#include "expr/functions/typing.h"
#include "expr/recipe.h"
#include "expr/value_set.h"

namespace varve {
namespace {

size_t nesting(const Type& type) {
  if (type.physical() == Physical::array) return 1 + nesting(type.element());
  if (type.id() != TypeId::tuple) return 0;
  size_t deepest = 0;
  for (const Type& field : type.fields()) deepest = std::max(deepest, nesting(field));
  return 1 + deepest;
}

// (1, 2) lists two members for a number on the left, and is itself one member for a pair.
bool is_list(const Type& right, const Type& left) {
  const bool is_empty_list = right.id() == TypeId::tuple && right.fields().empty() && right != left;
  return is_empty_list || nesting(right) > nesting(left);
}

void add_members(ValueSet& set, const Vector& members) {
  const Type& wanted = set.type();
  const Type& given = members.type();
  if (wanted.id() == TypeId::tuple && given.id() == TypeId::tuple && wanted.fields().size() != given.fields().size()) {
    throw Error(ErrorCode::INCORRECT_ELEMENT_OF_SET,
                "The left side of IN has {} fields, but a value on the right has {}.", wanted.fields().size(),
                given.fields().size());
  }
  if (!given.is_string() || wanted.is_string() || wanted.id() == TypeId::nothing) return set.add(members);
  for (size_t row = 0; row < members.size(); ++row) {
    const ExpressionPtr text = make_constant(members, row);
    set.add((members.is_null(row) ? text : read_operand(text, wanted))->constant());
  }
}

ValueSetPtr set_of(const Type& left, const Vector& right) {
  auto set = std::make_shared<ValueSet>(left);
  if (!is_list(right.type(), left)) {
    add_members(*set, right);
  } else if (right.type().id() == TypeId::tuple) {
    for (const Vector& field : right.fields()) add_members(*set, field);
  } else {
    add_members(*set, right.type().id() == TypeId::map ? right.elements().fields()[0] : right.elements());
  }
  return set;
}

// A right side that varies by row is compared member by member.
ExpressionPtr compare_with_each(const CallSite& call) {
  const ExpressionPtr& left = call.expression(0);
  const ExpressionPtr& right = call.expression(1);
  if (!is_list(right->type(), left->type())) return call.call("equals", {left, right});
  if (right->type().id() != TypeId::tuple) return call.call("has", {right, left});
  Expressions tests = {make_literal(0), make_literal(0)};
  for (const ExpressionPtr& member : fields_of(right)) {
    const ExpressionPtr test = call.call("equals", {left, member});
    tests.push_back(left->type().is_nullable() ? test : call.call("ifNull", {test, make_literal(0)}));
  }
  return call.call("or", std::move(tests));
}

// The rows that are NULL, or are tuples with a NULL in them.
Buffer rows_with_null(const Vector& values) {
  Buffer mask = values.null_buffer();
  if (values.type().id() != TypeId::tuple) return mask;
  for (const Vector& field : values.fields()) mask = either_mask(mask, rows_with_null(field), values.size());
  return mask;
}

// `volatility` is that of the members, as in x IN (today()).
ExpressionPtr test_membership(ExpressionPtr left, ValueSetPtr set, bool negated, bool nulls_match,
                              Volatility volatility) {
  const Type from = left->type();
  if (nulls_match && from.is_nullable()) {
    const ExpressionPtr found = test_membership(std::move(left), set, negated, false, volatility);
    return make_call("ifNull", {found, make_literal(set->has_null() != negated)});
  }
  if (from == Type::null()) return left;
  const Type type = Type(TypeId::uint8).nullable(from.is_nullable()).low_cardinality(from.is_low_cardinality());
  const auto kernel = [members = set.get(), negated, nulls_match](const Batch& batch) {
    const Buffer found = Buffer::allocate(batch.rows);
    members->contains(batch[0], found.as<uint8_t>());
    if (const Buffer nulls = rows_with_null(batch[0]); nulls && !nulls_match) mask_and_not(found, nulls, batch.rows);
    if (negated) mask_not(found, batch.rows);
    return Vector::wrap(batch.result_type, found, batch.rows);
  };
  const char* name = negated ? "notIn" : "in";
  return make_bound_call(name, type, {std::move(left)},
                         {.result_type = TypeId::uint8,
                          .kernel = with_recipe(kernel, {name, {make_literal(nulls_match)}}),
                          .set = std::move(set),
                          .volatility = volatility});
}

template <bool kNegated>
BoundFunction bind_in(CallSite& call) {
  call.require_count(2);
  if (call.is_constant(1)) {
    const ValueSetPtr set = set_of(call.type(0), call.expression(1)->constant());
    return replace_with(test_membership(call.expression(0), set, kNegated, call.context().transform_null_in,
                                        call.expression(1)->volatility()));
  }
  const ExpressionPtr found = compare_with_each(call);
  return replace_with(kNegated ? call.call("not", {found}) : found);
}

}  // namespace

ExpressionPtr make_in(ExpressionPtr left, ValueSetPtr set, bool negated, bool nulls_match) {
  return test_membership(std::move(left), std::move(set), negated, nulls_match, Volatility::none);
}

void register_membership(FunctionRegistry& registry) {
  registry.add({.name = "in",
                .aliases = {"globalIn"},
                .summary = "a IN b: 1 if a is among the values of a list, an array, a subquery or a table.",
                .example = {"2 IN (1, 2)", "1"},
                .bind = bind_in<false>,
                .nulls = Nulls::visible});
  registry.add({.name = "notIn",
                .aliases = {"globalNotIn"},
                .summary = "a NOT IN b: 1 if a is not among the values of b. A NULL in b is passed over.",
                .example = {"3 NOT IN (1, NULL)", "1"},
                .bind = bind_in<true>,
                .nulls = Nulls::visible});
}

}  // namespace varve
