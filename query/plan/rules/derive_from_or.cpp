// An OR across the tables of a join can neither be a key nor move to a scan, but what follows from it can.
// (a.k = b.k AND a.x = 1) OR (a.k = b.k AND a.x = 2 AND b.y = 3) gains a.k = b.k and a.x = 1 OR a.x = 2. It stays too.
#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/join_condition.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

// The conditions of each branch that may be tested by themselves.
using Branches = std::vector<Expressions>;

Branches split_branches(const ExpressionPtr& condition) {
  Branches branches;
  for (const ExpressionPtr& branch : split_disjuncts(condition)) {
    branches.push_back(split_conjuncts(branch));
    std::erase_if(branches.back(), [](const ExpressionPtr& each) {
      return !is_safe_as_key(each) || !each->is_deterministic() || each->is_constant();
    });
  }
  return branches;
}

// Removes from `branches` what all of them have.
Expressions take_common(Branches& branches) {
  Expressions common;
  for (const ExpressionPtr& candidate : Expressions(branches[0])) {
    const auto is_same = [&](const ExpressionPtr& each) { return *each == *candidate; };
    const auto has_it = [&](const Expressions& branch) { return std::ranges::any_of(branch, is_same); };
    if (!std::ranges::all_of(branches, has_it)) continue;
    for (Expressions& branch : branches) std::erase_if(branch, is_same);
    common.push_back(candidate);
  }
  return common;
}

// Null if a branch says nothing of the table.
ExpressionPtr implied_for(const ColumnSet& table, Branches branches) {
  Expressions alternatives;
  for (Expressions& branch : branches) {
    std::erase_if(branch, [&](const ExpressionPtr& each) { return !uses_only(each, table); });
    if (branch.empty()) return nullptr;
    alternatives.push_back(make_conjunction(std::move(branch)));
  }
  return make_call("or", std::move(alternatives));
}

Expressions consequences(const Expressions& conditions, const std::vector<ColumnSet>& tables) {
  constexpr size_t kMostWork = 10'000;
  Expressions derived;
  for (const ExpressionPtr& condition : conditions) {
    const auto is_enough = [&](const ColumnSet& table) { return uses_only(condition, table); };
    if (!condition->is_call("or") || std::ranges::any_of(tables, is_enough)) continue;
    Branches branches = split_branches(condition);
    if (branches.size() * (branches[0].size() + tables.size()) > kMostWork) continue;
    for (ExpressionPtr& common : take_common(branches)) derived.push_back(std::move(common));
    for (const ColumnSet& table : tables) {
      if (ExpressionPtr implied = implied_for(table, branches)) derived.push_back(std::move(implied));
    }
  }
  return derived;
}

// Returns the columns of each table below.
std::vector<ColumnSet> derive(Node& node) {
  if (node.inputs.empty()) return {columns_given(node)};
  std::vector<ColumnSet> tables;
  for (const NodePtr& input : node.inputs) std::ranges::move(derive(*input), std::back_inserter(tables));
  if (tables.size() < 2) return tables;

  if (Filter* filter = node.as<Filter>()) {
    Expressions derived = consequences(split_conjuncts(filter->condition), tables);
    if (derived.empty()) return tables;
    derived.push_back(filter->condition);
    filter->condition = make_conjunction(std::move(derived));
  } else if (Join* join = node.as<Join>()) {
    for (ExpressionPtr& derived : consequences(join->conditions, tables))
      add_join_condition(*join, JoinSides(node), std::move(derived));
  }
  return tables;
}

}  // namespace

void derive_from_or(Node& root) { derive(root); }

}  // namespace varve::plan
