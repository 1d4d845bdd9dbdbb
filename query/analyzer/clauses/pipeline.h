// query/analyzer/clauses/pipeline.h: the plan of one SELECT as it grows clause by clause.
//
// Every clause is bound in terms of the columns of FROM and the placeholders of DeferredCalls. A pipeline lowers such
// an expression to the columns that its plan gives at the present step, and so finds what is illegal there.
#pragma once

#include <string_view>
#include <unordered_map>

#include "query/analyzer/names/scope.h"
#include "query/plan/row_numbers.h"

namespace varve::analyzer {

class Pipeline {
 public:
  Pipeline(Scope& scope, plan::NodePtr plan) : scope_(scope), plan_(std::move(plan)) {}

  Scope& scope() const { return scope_; }
  plan::ColumnMaker& columns() const { return scope_.analysis().columns; }

  // `clause` names the place for errors. Adds a step for each arrayJoin() or subquery at its first use.
  ExpressionPtr lower(const ExpressionPtr& value, std::string_view clause);
  Expressions lower(const Expressions& values, std::string_view clause);

  // Lowers `values` and makes each a column, unless it is a constant. Later expressions reuse those columns.
  Expressions compute(const Expressions& values, std::string_view clause);

  // Makes columns of values that are already lowered, even of constants.
  Expressions materialize(const Expressions& values);

  void filter(const ExpressionPtr& condition, std::string_view clause);
  void add(plan::Step step) { plan::add_step(plan_, std::move(step)); }

  void add_limit(plan::RelativeLimit limit) { plan::add_relative_limit(plan_, limit, columns()); }

  // From here on only what is provided can be used.
  void start_groups();
  void provide(const ExpressionPtr& value, ExpressionPtr column) { provided_.emplace(value, std::move(column)); }

  // Adds the steps of the arrayJoin() calls that no expression has needed, which still multiply the rows.
  void expand_remaining_arrays();

  plan::NodePtr finish() { return std::move(plan_); }

 private:
  ExpressionPtr lower_column(const ExpressionPtr& column, std::string_view clause);
  ExpressionPtr join_subquery(const DeferredCalls::Placeholder& call, std::string_view clause);
  void compute_random_parts(const ExpressionPtr& value, std::string_view clause);

  Scope& scope_;
  plan::NodePtr plan_;
  std::unordered_map<ExpressionPtr, ExpressionPtr, SameExpression, SameExpression> provided_;
  bool is_grouped_ = false;
};

}  // namespace varve::analyzer
