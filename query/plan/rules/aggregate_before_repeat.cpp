// ROLLUP and CUBE first group by all their keys, and then repeat those groups for each set, in place of all the rows.
#include <algorithm>
#include <optional>

#include "expr/aggregates/aggregate_function.h"
#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

// The keys of the set that has all the others' too. Without one, grouping by all could give more groups than any set.
Expressions keys_of_finest_set(const Repeat& repeat) {
  ColumnSet all;
  for (const Expressions& copy : repeat.copies) {
    for (const ExpressionPtr& value : copy) {
      if (!value->is_column() && !value->is_constant()) return {};  // It may differ within a group, as rand() does.
      add_columns_used(value, all);
    }
  }
  for (Expressions keys : repeat.copies) {
    std::erase_if(keys, [](const ExpressionPtr& value) { return !value->is_column(); });
    if (keys.size() == all.size() && set_of(keys) == all) return keys;
  }
  return {};
}

struct Stages {
  AggregateDefinition first;
  AggregateDefinition second;
};

std::optional<Stages> split(const AggregateDefinition& call, ColumnMaker& columns) {
  const std::string& name = call.name;
  const bool has_states = name.find("State") != std::string::npos || name.find("Merge") != std::string::npos;
  if (has_states || depends_on_row_order(name)) return std::nullopt;

  const bool adds_up = name == "count" || name == "countIf" || name == "sum" || name == "sumIf";
  const bool needs_no_state = adds_up || name == "min" || name == "max";
  Stages stages{columns.aggregate(needs_no_state ? name : name + "State", call.parameters, call.arguments)};
  const Type& partial = stages.first.column->type();
  if (!needs_no_state && partial.function_name() != name) return std::nullopt;  // groupBitmapOr keeps another's state.
  const std::string second_name = adds_up ? "sum" : needs_no_state ? name : name + "Merge";
  stages.second = columns.aggregate(second_name, call.parameters, {stages.first.column});
  if (stages.second.column->type() != call.column->type()) return std::nullopt;
  stages.second.column = call.column;
  return stages;
}

}  // namespace

void aggregate_before_repeat(NodePtr& node, ColumnMaker& columns) {
  Aggregate* aggregate = node->as<Aggregate>();
  const Repeat* repeat = aggregate ? node->input().as<Repeat>() : nullptr;
  if (!repeat || estimate_rows(node->input()) <= kFewRows) return;
  const Expressions keys = keys_of_finest_set(*repeat);
  if (keys.empty()) return;

  // A lone uniqExact has become one more key, of all the sets.
  Aggregate finest{.keys = pair_up(keys, keys)};
  Definitions outer_keys = aggregate->keys;
  const ColumnSet repeated = set_of(repeat->columns);
  const ColumnSet below = columns_given(node->input().input());
  for (Definition& key : outer_keys) {
    if (key.value->is_deterministic() && uses_only(key.value, repeated)) continue;
    if (!uses_only(key.value, below)) return;
    if (!key.value->is_column() || !set_of(keys).contains(key.column->column_id())) finest.keys.push_back(key);
    key.value = key.column;
  }
  std::vector<AggregateDefinition> merges;
  for (const AggregateDefinition& call : aggregate->calls) {
    std::optional<Stages> stages = split(call, columns);
    if (!stages) return;
    finest.calls.push_back(std::move(stages->first));
    merges.push_back(std::move(stages->second));
  }
  *aggregate = {std::move(outer_keys), std::move(merges)};
  add_step(node->input().inputs[0], std::move(finest));
}

}  // namespace varve::plan
