#include "query/analyzer/select.h"

#include <algorithm>
#include <utility>

#include "query/analyzer/clauses/aggregation.h"
#include "query/analyzer/clauses/fill.h"
#include "query/analyzer/from/from.h"
#include "query/plan/columns.h"

namespace varve::analyzer {
namespace {

void plan_windows(Pipeline& pipeline) {
  const std::vector<plan::Window> windows = pipeline.scope().deferred().windows();
  for (plan::Window window : windows) {
    plan::Step step = std::move(window);
    Expressions inputs;
    plan::for_each_expression(step, [&](ExpressionPtr& value) { inputs.push_back(value); });
    inputs = pipeline.materialize(pipeline.compute(inputs, "a window function"));
    plan::for_each_expression(step, [next = inputs.begin()](ExpressionPtr& value) mutable { value = *next++; });
    pipeline.add(std::move(step));
  }
  for (const auto& call : pipeline.scope().deferred().all(DeferredCalls::Kind::window))
    pipeline.provide(call.column, call.column);
}

// The steps from the SELECT list on.
class ResultPlanner {
 public:
  ResultPlanner(const ast::Select& select, Clauses& clauses, Pipeline& pipeline)
      : select_(select), clauses_(clauses), pipeline_(pipeline) {}

  void plan() {
    compute_columns();
    if (select_.distinct) remove_duplicates();
    if (!sort_keys_.empty()) pipeline_.add(plan::Sort{sort_keys_});
    if (clauses_.limit_by) pipeline_.add(*clauses_.limit_by);
    if (fills()) fill();
    if (select_.with_ties && select_.order_by.empty())
      throw Error(ErrorCode::WITH_TIES_WITHOUT_ORDER_BY, "WITH TIES needs ORDER BY.");
    if (clauses_.relative_limit) pipeline_.add_limit(*clauses_.relative_limit);
    if (!clauses_.limit) return;
    if (select_.with_ties) clauses_.limit->ties = sort_keys_;
    pipeline_.add(*clauses_.limit);
  }

 private:
  bool fills() const {
    return std::any_of(clauses_.order_by.begin(), clauses_.order_by.end(),
                       [](const OrderKey& key) { return key.written->with_fill; });
  }

  // The result, the sort keys and those of LIMIT BY are computed together, so that they share their common parts.
  void compute_columns() {
    const bool needs_constants = fills() || select_.with_ties;
    if (!needs_constants)
      std::erase_if(clauses_.order_by, [](const OrderKey& key) { return key.value->is_constant(); });
    Expressions values;
    values.reserve(clauses_.columns.size());
    for (const NamedValue& column : clauses_.columns) values.push_back(column.value);
    pipeline_.lower(values, "SELECT");
    for (const OrderKey& key : clauses_.order_by) values.push_back(key.value);
    if (clauses_.limit_by) values.insert(values.end(), clauses_.limit_by->keys.begin(), clauses_.limit_by->keys.end());

    pipeline_.lower(values, clauses_.order_by.empty() ? "LIMIT BY" : "ORDER BY");
    pipeline_.expand_remaining_arrays();
    values = pipeline_.compute(values, "SELECT");
    if (needs_constants) values = pipeline_.materialize(values);

    auto next = values.begin();
    for (NamedValue& column : clauses_.columns) column.value = *next++;
    for (const OrderKey& key : clauses_.order_by) sort_keys_.push_back({*next++, key.order});
    if (clauses_.limit_by) clauses_.limit_by->keys = pipeline_.materialize({next, values.end()});
    for (const plan::SortColumn& key : sort_keys_) later_keys_.push_back(key.column);
    if (clauses_.limit_by)
      later_keys_.insert(later_keys_.end(), clauses_.limit_by->keys.begin(), clauses_.limit_by->keys.end());
  }

  // A sort key that is not in the result takes its value from the first of the equal rows.
  void remove_duplicates() {
    Expressions keys;
    plan::ColumnSet seen;
    for (const auto& [name, value] : clauses_.columns) {
      if (value->is_column() && seen.insert(value->column_id()).second) keys.push_back(value);
    }
    const auto is_key = [&](const ExpressionPtr& column) { return seen.contains(column->column_id()); };
    if (keys.empty()) {
      pipeline_.add(plan::Limit{.count = 1});
    } else if (std::all_of(later_keys_.begin(), later_keys_.end(), is_key)) {
      pipeline_.add(plan::Distinct{std::move(keys)});
    } else {
      pipeline_.add(plan::LimitBy{std::move(keys)});
    }
  }

  void fill() {
    plan::Fill step = analyze_fill(select_, clauses_.order_by, sort_keys_, clauses_.columns, pipeline_.scope());
    if (clauses_.limit && !select_.with_ties) step.rows_wanted = clauses_.limit->end();
    pipeline_.add(std::move(step));
  }

  const ast::Select& select_;
  Clauses& clauses_;
  Pipeline& pipeline_;
  std::vector<plan::SortColumn> sort_keys_;
  Expressions later_keys_;  // What the steps after DISTINCT read.
};

}  // namespace

Relation analyze_select(const ast::Select& select, const Surroundings& surroundings) {
  ContextPtr context = with_settings(surroundings.context, select.settings);
  Scope scope({surroundings.analysis, context, surroundings.outer, surroundings.sees_outer_row});
  scope.declare_all(select);

  Pipeline pipeline(scope, analyze_from(select, scope));
  Clauses clauses = bind_clauses(select, scope);
  pipeline.filter(clauses.where, "WHERE");
  if (clauses.is_aggregated) {
    plan_aggregation(clauses, select.with_totals, pipeline);
  } else {
    pipeline.filter(clauses.having, "HAVING");
  }
  plan_windows(pipeline);
  pipeline.filter(clauses.qualify, "QUALIFY");
  ResultPlanner(select, clauses, pipeline).plan();
  return {pipeline.finish(), std::move(clauses.columns), std::move(context), std::move(clauses.redefined)};
}

}  // namespace varve::analyzer
