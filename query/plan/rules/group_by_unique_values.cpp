// A lone uniqExact(x) becomes a count over GROUP BY keys, x. One partitioned table on all workers beats a set for each
// group and worker, which would have to be merged. Without keys, several of them share that table. A lone
// sum(DISTINCT x) or avg(DISTINCT x) goes the same way.
#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

bool counts_unique_values(const AggregateDefinition& call) {
  return call.name == "uniqExact" && call.arguments.size() == 1;
}

bool adds_unique_values(const AggregateDefinition& call) {
  return (call.name == "sumDistinct" || call.name == "avgDistinct") && call.arguments.size() == 1;
}

// What gives the result of `call` from rows in which each value comes once.
AggregateDefinition over_unique_rows(const AggregateDefinition& call, const ExpressionPtr& value,
                                     ColumnMaker& columns) {
  if (adds_unique_values(call)) return columns.aggregate(call.name == "sumDistinct" ? "sum" : "avg", {}, {value});
  return columns.aggregate("count", {}, value->type().is_nullable() ? Expressions{value} : Expressions{});
}

void group_by_one_value(Node& node, ColumnMaker& columns) {
  Aggregate* aggregate = node.as<Aggregate>();
  AggregateDefinition& call = aggregate->calls[0];
  const Definition value = columns.define(call.arguments[0]);
  const auto is_value = [&](const Definition& key) { return *key.value == *value.value; };
  if (std::any_of(aggregate->keys.begin(), aggregate->keys.end(), is_value)) return;

  AggregateDefinition plain = over_unique_rows(call, value.column, columns);
  if (plain.column->type() != call.column->type()) return;
  plain.column = call.column;
  call = std::move(plain);

  Aggregate unique_rows{.keys = aggregate->keys};
  unique_rows.keys.push_back(value);
  for (Definition& key : aggregate->keys) key.value = key.column;
  add_step(node.inputs[0], std::move(unique_rows));
}

// Each row is repeated for each call, with the call's number and its value, and with defaults for the other values.
void group_by_each_value(Node& node, ColumnMaker& columns) {
  std::vector<AggregateDefinition>& calls = node.as<Aggregate>()->calls;
  const ExpressionPtr number = columns.make(TypeId::uint8, "call");
  Repeat repeat{{number}, std::vector<Expressions>(calls.size())};
  for (size_t i = 0; i < calls.size(); ++i) repeat.copies[i].push_back(make_constant(TypeId::uint8, i));

  for (size_t i = 0; i < calls.size(); ++i) {
    const ExpressionPtr value = calls[i].arguments[0];
    const ExpressionPtr left_out = make_constant(value->type(), value->type().default_value());
    repeat.columns.push_back(columns.make(value->type(), value->to_string()));
    for (size_t copy = 0; copy < calls.size(); ++copy) repeat.copies[copy].push_back(copy == i ? value : left_out);

    const ExpressionPtr is_own = make_call("equals", {number, repeat.copies[i][0]});
    const ExpressionPtr result = calls[i].column;
    calls[i] =
        columns.aggregate("countIf", {}, {make_conjunction({is_own, make_call("isNotNull", {repeat.columns.back()})})});
    calls[i].column = result;
  }
  Aggregate unique_rows{.keys = pair_up(repeat.columns, repeat.columns)};
  add_step(node.inputs[0], std::move(repeat));
  add_step(node.inputs[0], std::move(unique_rows));
}

}  // namespace

void group_by_unique_values(NodePtr& node, ColumnMaker& columns) {
  constexpr size_t kMostCalls = 4;  // Each widens the key of all.
  const Aggregate* aggregate = node->as<Aggregate>();
  if (!aggregate || aggregate->calls.empty()) return;
  if (aggregate->calls.size() == 1 && adds_unique_values(aggregate->calls[0]))
    return group_by_one_value(*node, columns);
  if (!std::ranges::all_of(aggregate->calls, counts_unique_values)) return;
  if (aggregate->calls.size() == 1) return group_by_one_value(*node, columns);

  const auto is_plain = [](const AggregateDefinition& call) {
    return call.column->type() == TypeId::uint64 && !call.arguments[0]->type().is_nested();
  };
  if (aggregate->keys.empty() && aggregate->calls.size() <= kMostCalls &&
      std::ranges::all_of(aggregate->calls, is_plain) && estimate_rows(node->input()) > kFewRows)
    group_by_each_value(*node, columns);
}

}  // namespace varve::plan
