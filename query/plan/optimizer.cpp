#include "query/plan/optimizer.h"

#include <algorithm>

#include "query/plan/rules/rules.h"
#include "query/plan/statistics/statistics.h"
#include "query/table/sharded_table.h"

namespace varve::plan {
namespace {

void for_each_node_upwards(NodePtr& node, const std::function<void(NodePtr&)>& rule) {
  for (NodePtr& input : node->inputs) for_each_node_upwards(input, rule);
  rule(node);
}

std::shared_ptr<const ShardedSource> find_sharded_source(const Node& node) {
  if (const auto* scan = node.as<Scan>()) return std::dynamic_pointer_cast<const ShardedSource>(scan->table);
  for (const NodePtr& input : node.inputs) {
    if (auto source = find_sharded_source(*input)) return source;
  }
  return nullptr;
}

bool has_join(const Node& node) {
  return node.as<Join>() || std::ranges::any_of(node.inputs, [](const NodePtr& input) { return has_join(*input); });
}

void arrange_joins(NodePtr& root) {
  Statistics statistics(*root);
  order_joins(root, statistics);
  for_each_node_upwards(root, [&](NodePtr& node) { hash_smaller_side(node, statistics); });
  filter_by_join_keys(root, statistics);
}

}  // namespace

void distribute(NodePtr& root, ColumnMaker& columns) {
  const std::shared_ptr<const ShardedSource> source = find_sharded_source(*root);
  if (!source) return;
  prune_columns(*root);  // Not optional here: a shard may lack a virtual column that nothing reads.
  source->distribute(root, columns);
}

void optimize(NodePtr& root, ColumnMaker& columns) {
  derive_from_or(*root);
  push_down_filters(root);
  prune_columns(*root);  // The rules below do better without the aggregates that nothing reads.
  aggregate_distinct(root);
  for_each_node_upwards(root, [&](NodePtr& node) { count_from_metadata(node, columns); });
  for_each_node_upwards(root, drop_dependent_keys);
  for_each_node_upwards(root, [&](NodePtr& node) { factor_sums(node, columns); });
  for_each_node_upwards(root, [&](NodePtr& node) { group_by_unique_values(node, columns); });
  for_each_node_upwards(root, [&](NodePtr& node) { aggregate_before_repeat(node, columns); });
  distribute(root, columns);  // Each shard optimizes its own steps, so the rules below see only what is left here.
  for_each_node_upwards(root, [&](NodePtr& node) { aggregate_from_bounds(node, columns); });
  if (has_join(*root)) arrange_joins(root);
  for_each_node_upwards(root, limit_before_computing);
  for_each_node_upwards(root, sort_only_top);
  for_each_node_upwards(root, sort_only_contenders);
  read_string_lengths(*root, columns);
  prune_columns(*root);
}

}  // namespace varve::plan
