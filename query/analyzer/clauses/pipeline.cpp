#include "query/analyzer/clauses/pipeline.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "expr/evaluator.h"
#include "query/analyzer/names/node_facts.h"
#include "query/plan/columns.h"

namespace varve::analyzer {

ExpressionPtr Pipeline::lower(const ExpressionPtr& value, std::string_view clause) {
  return substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part->is_constant()) return part;
    scope_.analysis().count_work(1);
    if (const auto found = provided_.find(part); found != provided_.end()) return found->second;
    return part->is_column() ? lower_column(part, clause) : nullptr;
  });
}

Expressions Pipeline::lower(const Expressions& values, std::string_view clause) {
  Expressions lowered;
  lowered.reserve(values.size());
  for (const ExpressionPtr& value : values) lowered.push_back(lower(value, clause));
  return lowered;
}

ExpressionPtr Pipeline::lower_column(const ExpressionPtr& column, std::string_view clause) {
  DeferredCalls::Placeholder* call = scope_.deferred().find(column->column_id());
  if (!call) {
    if (!is_grouped_) return column;
    if (ExpressionPtr fact = own_node_fact(*column, scope_)) return fact;
    throw Error(
        ErrorCode::NOT_AN_AGGREGATE,
        "The column {} in {} is neither a GROUP BY key nor inside an aggregate function. Add it to GROUP BY, or "
        "use any({}).",
        backquote(column->name()), clause, backquote_if_needed(column->name()));
  }
  if (call->subquery) return join_subquery(*call, clause);
  if (call->kind != DeferredCalls::Kind::array_join) {
    const bool is_window = call->kind == DeferredCalls::Kind::window;
    throw Error(ErrorCode::ILLEGAL_AGGREGATION, "The {} function {} cannot be used in {}. Use {} or a subquery.",
                is_window ? "window" : "aggregate", column->name(), clause, is_window ? "QUALIFY" : "HAVING");
  }

  const Analysis::Level level(scope_.analysis(), 1);
  ExpressionPtr array = lower(call->arguments[0], clause);
  ExpressionPtr element = columns().make(column->type(), column->name());
  add(plan::ArrayJoin{{{element, std::move(array)}}});
  provide(column, element);
  call->is_expanded = true;
  return element;
}

ExpressionPtr Pipeline::join_subquery(const DeferredCalls::Placeholder& call, std::string_view clause) {
  JoinedSubquery& subquery = *call.subquery;
  if (!subquery.rows) refuse("One correlated subquery both before and after GROUP BY", "Write it out twice.");
  const plan::Definitions outer = plan::pair_up(call.arguments, lower(call.arguments, clause));
  const auto lower_outer = [&](Expressions& values) {
    for (ExpressionPtr& value : values) value = plan::inline_definitions(value, outer);
  };
  lower_outer(subquery.lifted.conditions);
  for (plan::AggregateDefinition& aggregate : subquery.lifted.aggregates) lower_outer(aggregate.arguments);
  plan::join_correlated(plan_, std::move(subquery.rows), subquery.lifted, subquery.marker, columns());
  ExpressionPtr result = plan::inline_definitions(subquery.result, outer);
  provide(call.column, result);
  return result;
}

Expressions Pipeline::compute(const Expressions& values, std::string_view clause) {
  Expressions results = lower(values, clause);
  plan::Compute step;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!results[i]->is_call()) continue;
    ExpressionPtr& column = provided_[values[i]];
    if (!column || !column->is_column()) column = step.definitions.emplace_back(columns().define(results[i])).column;
    results[i] = column;
  }
  if (!step.definitions.empty()) add(std::move(step));
  return results;
}

Expressions Pipeline::materialize(const Expressions& values) {
  plan::Compute step;
  std::unordered_map<ExpressionPtr, ExpressionPtr> made;  // By identity: the uses of one alias share a column.
  Expressions results;
  for (const ExpressionPtr& value : values) {
    ExpressionPtr& column = made[value];
    if (!column) column = value->is_column() ? value : step.definitions.emplace_back(columns().define(value)).column;
    results.push_back(column);
  }
  if (!step.definitions.empty()) add(std::move(step));
  return results;
}

void Pipeline::filter(const ExpressionPtr& condition, std::string_view clause) {
  if (!condition) return;
  require_condition(*condition);
  compute_random_parts(condition, clause);
  add(plan::Filter{lower(condition, clause)});
}

// In SELECT rand() AS r WHERE r > 9, both clauses must see the same number.
void Pipeline::compute_random_parts(const ExpressionPtr& value, std::string_view clause) {
  if (!value->is_call() || value->is_deterministic()) return;
  const Expressions& arguments = value->arguments();
  const auto is_deterministic = [](const ExpressionPtr& argument) { return argument->is_deterministic(); };
  if (!value->can_throw() && std::all_of(arguments.begin(), arguments.end(), is_deterministic))
    compute({value}, clause);
  for (const ExpressionPtr& argument : arguments) compute_random_parts(argument, clause);
}

void Pipeline::start_groups() {
  provided_.clear();
  is_grouped_ = true;
}

void Pipeline::expand_remaining_arrays() {
  for (const DeferredCalls::Placeholder& call : scope_.deferred().all(DeferredCalls::Kind::array_join)) {
    if (!call.is_expanded) lower(call.column, "SELECT");
  }
}

}  // namespace varve::analyzer
