// A lone uniqExact(x) becomes a count over GROUP BY keys, x. One partitioned table on all workers beats a set for each
// group and worker, which would have to be merged.
#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {

void group_by_unique_values(NodePtr& node, ColumnMaker& columns) {
  Aggregate* aggregate = node->as<Aggregate>();
  if (!aggregate || aggregate->calls.size() != 1) return;
  AggregateDefinition& call = aggregate->calls[0];
  if (call.name != "uniqExact" || call.arguments.size() != 1) return;

  const Definition value = columns.define(call.arguments[0]);
  const auto is_value = [&](const Definition& key) { return *key.value == *value.value; };
  if (std::any_of(aggregate->keys.begin(), aggregate->keys.end(), is_value)) return;

  const bool skips_nulls = value.column->type().is_nullable();
  AggregateDefinition count = columns.aggregate("count", {}, skips_nulls ? Expressions{value.column} : Expressions{});
  if (count.column->type() != call.column->type()) return;
  count.column = call.column;
  call = std::move(count);

  Aggregate unique_rows{.keys = aggregate->keys};
  unique_rows.keys.push_back(value);
  for (Definition& key : aggregate->keys) key.value = key.column;
  add_step(node->inputs[0], std::move(unique_rows));
}

}  // namespace varve::plan
