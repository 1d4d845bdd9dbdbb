// query/plan/join_condition.h: finds the keys of a join among its conditions.
#pragma once

#include <optional>

#include "query/plan/plan.h"

namespace varve::plan {

// The columns that the two inputs of a Join give.
struct JoinSides {
  explicit JoinSides(const Node& join);
  JoinSides(ColumnSet left_columns, ColumnSet right_columns);

  // The two arguments of the call `comparison` in a common type, if each belongs to one side.
  std::optional<JoinKey> as_key(const ExpressionPtr& comparison) const;

  std::optional<JoinKey> as_key(const ExpressionPtr& first, const ExpressionPtr& second) const;
  // The same for a condition that is <, <=, > or >=.
  std::optional<ClosestKey> as_inequality(const ExpressionPtr& condition) const;

  ColumnSet left;
  ColumnSet right;
};

// The type in which keys of these types are compared.
std::optional<Type> find_key_type(const Type& left, const Type& right);

// Adds one conjunct of ON to `join`: as a key if it is an equality of the two sides.
void add_join_condition(Join& join, const JoinSides& sides, ExpressionPtr condition);

struct AlternativeKeys {
  Expressions left;
  Expressions right;
};

// For a join without keys whose condition is a OR b: the equalities in each branch. Empty unless every branch has one.
std::vector<AlternativeKeys> find_alternative_keys(const Join& join, const JoinSides& sides);

// Whether `condition` may become a key where the query did not write it as one. Keys are computed for all rows, so
// one that can throw would lose its guards; and they compare floats by their bits, so -0 would not be 0.
bool is_safe_as_key(const ExpressionPtr& condition);

// The conditions that are joined by OR at the top of `condition`.
Expressions split_disjuncts(const ExpressionPtr& condition);

}  // namespace varve::plan
