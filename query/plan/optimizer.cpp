#include "query/plan/optimizer.h"

#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

void for_each_node_upwards(NodePtr& node, const std::function<void(NodePtr&)>& rule) {
  for (NodePtr& input : node->inputs) for_each_node_upwards(input, rule);
  rule(node);
}

}  // namespace

void optimize(NodePtr& root, ColumnMaker& columns) {
  push_down_filters(root);
  prune_columns(*root);  // The rules below do better without the aggregates that nothing reads.
  aggregate_distinct(root);
  for_each_node_upwards(root, [&](NodePtr& node) { count_from_metadata(node, columns); });
  for_each_node_upwards(root, drop_dependent_keys);
  for_each_node_upwards(root, [&](NodePtr& node) { factor_sums(node, columns); });
  for_each_node_upwards(root, [&](NodePtr& node) { group_by_unique_values(node, columns); });
  for_each_node_upwards(root, hash_smaller_side);
  for_each_node_upwards(root, limit_before_computing);
  for_each_node_upwards(root, sort_only_top);
  read_string_lengths(*root, columns);
  prune_columns(*root);
}

}  // namespace varve::plan
