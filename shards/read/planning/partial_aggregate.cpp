#include "shards/read/planning/partial_aggregate.h"

#include "expr/aggregates/combinators.h"
#include "query/plan/columns.h"
#include "shards/read/planning/sharded_scan.h"

namespace varve::shards {
namespace {

// The function that makes the call's result from its results on each shard, which are cheaper to send and to merge
// than states. Empty if there is none. Without keys a shard with no rows answers too, and its min() of 0 is no value.
std::string function_over_results(const plan::AggregateDefinition& call, bool has_keys, ShardedScan& scan) {
  const std::string& name = call.name;
  if (name == "count" || name == "countIf" || name == "sum" || name == "sumIf") return "sum";
  if (has_keys && (name == "min" || name == "max" || name == "any")) return name;
  if (name != "uniqExact" && name != "uniqExactIf") return "";
  const std::span<const ExpressionPtr> values(call.arguments.data(), call.arguments.size() - name.ends_with("If"));
  return scan.keeps_together(bare_columns(values)) ? "sum" : "";
}

}  // namespace

AggregateStages split_aggregate(const plan::Aggregate& whole, ShardedScan& scan, plan::ColumnMaker& columns) {
  const Expressions keys = plan::columns_of(whole.keys);
  AggregateStages stages{{.keys = whole.keys}, {.keys = plan::pair_up(keys, keys)}};
  for (const plan::AggregateDefinition& call : whole.calls) {
    plan::AggregateDefinition partial = call;
    partial.column = columns.make(call.column->type(), call.column->name());
    plan::AggregateDefinition merge;
    const std::string function = function_over_results(call, !keys.empty(), scan);
    if (!function.empty()) merge = columns.aggregate(function, {}, {partial.column});

    if (!merge.column || merge.column->type() != call.column->type()) {
      partial = columns.aggregate(call.name + "State", call.parameters, call.arguments);
      merge = {.name = call.name + "Merge", .arguments = {partial.column}, .function = over_states(call.function)};
    }
    merge.column = call.column;
    stages.partial.calls.push_back(std::move(partial));
    stages.merge.calls.push_back(std::move(merge));
  }
  return stages;
}

plan::ColumnSet bare_columns(std::span<const ExpressionPtr> values) {
  plan::ColumnSet columns;
  for (const ExpressionPtr& value : values) {
    if (value->is_column()) columns.insert(value->column_id());
  }
  return columns;
}

}  // namespace varve::shards
