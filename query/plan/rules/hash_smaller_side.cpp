// A join holds its right input in memory, so it swaps its inputs when the right one is large and the left far smaller.
#include <utility>

#include "query/plan/row_estimate.h"
#include "query/plan/row_order.h"
#include "query/plan/rules/rules.h"
#include "query/plan/statistics/statistics.h"

namespace varve::plan {

void swap_join_sides(Node& node) {
  Join& join = *node.as<Join>();
  std::swap(node.inputs[0], node.inputs[1]);
  for (JoinKey& key : join.keys) std::swap(key.left, key.right);
  if (join.pads_left() != join.pads_right()) join.kind = join.pads_left() ? JoinKind::left : JoinKind::right;
}

void hash_smaller_side(NodePtr& node, Statistics& statistics) {
  const Join* join = node->as<Join>();
  if (!join || join->strictness != JoinStrictness::all || estimate_rows(*node->inputs[1]) <= kFewRows) return;
  // The left rows lose their order, which is worth keeping unless the tables themselves are far apart in size.
  if (is_sorted(node->input()) && estimate_rows(node->input()) > estimate_rows(*node->inputs[1]) / 2) return;
  const std::optional<double> right = statistics.rows(*node->inputs[1]);
  if (!right || *right <= kFewRows) return;
  const std::optional<double> left = statistics.rows(*node->inputs[0]);
  if (left && *left <= *right / 2) swap_join_sides(*node);
}

}  // namespace varve::plan
