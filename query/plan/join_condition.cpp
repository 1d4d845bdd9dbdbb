#include "query/plan/join_condition.h"

#include <algorithm>
#include <utility>

#include "query/plan/columns.h"

namespace varve::plan {
namespace {

bool belongs_to(const ExpressionPtr& value, const ColumnSet& side) {
  return !value->is_constant() && value->is_deterministic() && uses_only(value, side);
}

ExpressionPtr or_default(const ExpressionPtr& value) {
  const Type type = value->type().plain();
  return make_call("ifNull", {value, make_constant(type, type.default_value())});
}

AlternativeKeys keys_in(const ExpressionPtr& branch, const JoinSides& sides) {
  Join join;
  for (const ExpressionPtr& condition : split_conjuncts(branch)) {
    if (is_safe_as_key(condition)) add_join_condition(join, sides, condition);
  }
  AlternativeKeys keys;
  for (const auto& [left, right] : join.keys) {
    keys.left.push_back(left);
    keys.right.push_back(right);
  }
  return keys;
}

}  // namespace

// Int64 and UInt64 have no common type for if(), but as keys they can meet in a wider one.
std::optional<Type> find_key_type(const Type& left, const Type& right) {
  const Type types[] = {left, right};
  if (auto common = find_common_type(types)) return common;
  if (!left.is_integer() || !right.is_integer() || left.width() == 16 || right.width() == 16) return std::nullopt;
  return Type(TypeId::int128).nullable(left.is_nullable() || right.is_nullable());
}

JoinSides::JoinSides(const Node& join) : left(columns_given(*join.inputs[0])), right(columns_given(*join.inputs[1])) {}

JoinSides::JoinSides(ColumnSet left_columns, ColumnSet right_columns)
    : left(std::move(left_columns)), right(std::move(right_columns)) {}

std::optional<JoinKey> JoinSides::as_key(const ExpressionPtr& comparison) const {
  return as_key(comparison->arguments()[0], comparison->arguments()[1]);
}

std::optional<JoinKey> JoinSides::as_key(const ExpressionPtr& first, const ExpressionPtr& second) const {
  JoinKey key{first, second};
  if (!belongs_to(key.left, left)) std::swap(key.left, key.right);
  if (!belongs_to(key.left, left) || !belongs_to(key.right, right)) return std::nullopt;

  const std::optional<Type> type = find_key_type(key.left->type(), key.right->type());
  if (!type) return std::nullopt;
  return JoinKey{make_cast(key.left, *type), make_cast(key.right, *type)};
}

std::optional<ClosestKey> JoinSides::as_inequality(const ExpressionPtr& condition) const {
  const bool is_less = condition->is_call("less") || condition->is_call("lessOrEquals");
  if (!is_less && !condition->is_call("greater") && !condition->is_call("greaterOrEquals")) return std::nullopt;
  const std::optional<JoinKey> key = as_key(condition);
  if (!key) return std::nullopt;
  return ClosestKey{.key = *key,
                    .right_is_later = is_less == belongs_to(condition->arguments()[0], left),
                    .strict = condition->is_call("less") || condition->is_call("greater")};
}

void add_join_condition(Join& join, const JoinSides& sides, ExpressionPtr condition) {
  const bool matches_nulls = condition->is_call("isNotDistinctFrom");
  const auto key = matches_nulls || condition->is_call("equals") ? sides.as_key(condition) : std::nullopt;
  if (!key) {
    join.conditions.push_back(std::move(condition));
  } else if (matches_nulls && key->left->type().is_nullable()) {
    join.keys.push_back({make_call("isNull", {key->left}), make_call("isNull", {key->right})});
    join.keys.push_back({or_default(key->left), or_default(key->right)});
  } else {
    join.keys.push_back(*key);
  }
}

std::vector<AlternativeKeys> find_alternative_keys(const Join& join, const JoinSides& sides) {
  constexpr size_t kMostAlternatives = 16;  // Each is a hash table.
  if (!join.keys.empty() || join.closest) return {};
  for (const ExpressionPtr& condition : join.conditions) {
    const Expressions branches = split_disjuncts(condition);
    if (branches.size() > kMostAlternatives) continue;
    std::vector<AlternativeKeys> alternatives;
    alternatives.reserve(branches.size());
    for (const ExpressionPtr& branch : branches) alternatives.push_back(keys_in(branch, sides));
    if (std::ranges::none_of(alternatives, [](const AlternativeKeys& keys) { return keys.left.empty(); }))
      return alternatives;
  }
  return {};
}

bool is_safe_as_key(const ExpressionPtr& condition) {
  if (!condition->is_call("equals") && !condition->is_call("isNotDistinctFrom")) return !condition->can_throw();
  const auto may_hold_floats = [](const ExpressionPtr& side) {
    return side->type().is_float() || side->type().is_nested();
  };
  return !condition->can_throw() && std::ranges::none_of(condition->arguments(), may_hold_floats);
}

Expressions split_disjuncts(const ExpressionPtr& condition) {
  if (!condition->is_call("or")) return {condition};
  Expressions branches;
  for (const ExpressionPtr& argument : condition->arguments()) {
    for (ExpressionPtr& branch : split_disjuncts(argument)) branches.push_back(std::move(branch));
  }
  return branches;
}

}  // namespace varve::plan
