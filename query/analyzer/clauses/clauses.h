// query/analyzer/clauses/clauses.h: the clauses of a SELECT, bound. All are bound before any is planned, because an
// aggregate in the last of them changes the plan of the first.
#pragma once

#include <vector>

#include "query/analyzer/names/scope.h"
#include "query/plan/row_numbers.h"

namespace varve::analyzer {

struct OrderKey {
  ExpressionPtr value;
  SortOrder order;
  const ast::OrderItem* written = nullptr;
};

// An expression is null where its clause was left out.
struct Clauses {
  std::vector<NamedValue> columns;
  std::set<size_t> redefined;  // As in Relation.
  ExpressionPtr where;
  bool is_aggregated = false;
  std::vector<Expressions> grouping_sets;  // One for a plain GROUP BY.
  ExpressionPtr having;
  ExpressionPtr qualify;
  std::vector<OrderKey> order_by;
  std::optional<plan::LimitBy> limit_by;
  std::optional<plan::Limit> limit;
  std::optional<plan::RelativeLimit> relative_limit;  // In place of `limit`.
};

Clauses bind_clauses(const ast::Select& select, Scope& scope);

}  // namespace varve::analyzer
