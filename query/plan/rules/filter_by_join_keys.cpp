// Where one side of a join has few keys, the scans of the other side drop the rows that lack them, and skip granules.
//
// The keys are known only at run time. So a marker, which is true of every row, stands for the test while
// push_down_filters() takes it as far as a condition may go. Those that reach a large scan become its key filters.
#include <algorithm>
#include <utility>

#include "expr/function.h"
#include "query/operators/join/key_set.h"
#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"
#include "query/plan/statistics/statistics.h"

namespace varve::plan {
namespace {

// A filter pays if it keeps a small share of the values, and the scan is long beside the making of the set.
constexpr double kLeastValuesPerKey = 3;
constexpr double kLeastRowsPerKey = 8;
constexpr double kMostKeys = 1 << 20;

// An estimate this far above a limit may still turn out to be below it.
constexpr double kDoubt = 2;

struct Marker {
  Vector operator()(const Batch& batch) const { return Vector::constant(batch.result_type, 1U, batch.rows); }

  std::shared_ptr<KeySet> keys;
  double expected_rows = 0;
};

const Marker* as_marker(const ExpressionPtr& condition) {
  return condition->is_call() ? condition->function().kernel.target<Marker>() : nullptr;
}

// A set and a join do not agree on which floats are equal, nor on the NULLs in a tuple.
bool can_be_tested(const ExpressionPtr& value) {
  return !value->type().is_float() && !value->type().is_nested() && !value->can_throw();
}

// Puts markers on `receiver`, and returns the sets that the join's other side is to fill.
KeySets add_markers(NodePtr& receiver, const Join& join, ExpressionPtr JoinKey::* side, double sender_rows) {
  KeySets sets;
  for (const JoinKey& key : join.keys) {
    sets.push_back(can_be_tested(key.*side) ? std::make_shared<KeySet>() : nullptr);
    if (!sets.back()) continue;
    BoundFunction marker{
        .result_type = TypeId::uint8, .kernel = Marker{sets.back(), sender_rows}, .nulls = Nulls::visible};
    add_step(receiver, Filter{make_bound_call("hasJoinKey", TypeId::uint8, {key.*side}, std::move(marker))});
  }
  return sets;
}

// A side may lose the rows that match nothing, unless the join gives them.
bool mark_join(Node& node, Statistics& statistics) {
  Join* join = node.as<Join>();
  if (!join || join->keys.empty()) return false;
  NodePtr& left = node.inputs[0];
  NodePtr& right = node.inputs[1];
  const bool is_semi = join->strictness == JoinStrictness::semi;
  const bool filters_left = (is_semi || !join->pads_right()) && estimate_rows(*left) > kFewRows;
  const bool filters_right = (is_semi || !join->pads_left()) && estimate_rows(*right) > kFewRows;
  if (!filters_left && !filters_right) return false;

  const std::optional<double> left_rows = statistics.rows(*left);
  const std::optional<double> right_rows = statistics.rows(*right);
  const bool left_is_smaller = left_rows && right_rows && *left_rows < *right_rows;
  if (filters_right && left_rows && (left_is_smaller || !filters_left)) {
    join->left_key_sets = add_markers(right, *join, &JoinKey::right, *left_rows);
  } else if (filters_left) {
    join->right_key_sets = add_markers(left, *join, &JoinKey::left, right_rows.value_or(0));
  }
  return true;
}

bool mark_joins(Node& node, Statistics& statistics) {
  bool marked = false;
  for (const NodePtr& input : node.inputs) marked |= mark_joins(*input, statistics);
  return mark_join(node, statistics) || marked;
}

void add_key_filter(Scan& scan, const ExpressionPtr& value, const Marker& marker, Statistics& statistics) {
  const std::optional<ScanSize> size = statistics.size(scan);
  if (!size || size->rows_read <= kFewRows || value->is_costly() || value->can_throw()) return;
  double most_rows = std::min(size->rows_read / kLeastRowsPerKey, kMostKeys);
  if (marker.expected_rows > kDoubt * most_rows) return;
  most_rows = std::min(most_rows, statistics.distinct(value).value_or(0) / kLeastValuesPerKey);
  if (marker.expected_rows > kDoubt * most_rows || most_rows < 1) return;
  marker.keys->ask_for(most_rows);
  scan.key_filters.push_back({value, marker.keys, static_cast<size_t>(most_rows)});
}

// Takes the markers out of `condition`, which becomes null if nothing is left.
Expressions take_markers(ExpressionPtr& condition) {
  Expressions markers;
  Expressions others;
  for (ExpressionPtr& each : split_conjuncts(condition))
    (as_marker(each) ? markers : others).push_back(std::move(each));
  if (!markers.empty()) condition = others.empty() ? nullptr : make_conjunction(std::move(others));
  return markers;
}

void resolve_markers(NodePtr& node, Statistics& statistics) {
  for (NodePtr& input : node->inputs) resolve_markers(input, statistics);
  if (Scan* scan = node->as<Scan>(); scan && scan->filter) {
    for (const ExpressionPtr& marker : take_markers(scan->filter))
      add_key_filter(*scan, marker->arguments()[0], *as_marker(marker), statistics);
  } else if (Join* join = node->as<Join>()) {
    std::erase_if(join->conditions, as_marker);
  } else if (Filter* filter = node->as<Filter>()) {
    take_markers(filter->condition);
    if (!filter->condition) node = NodePtr(std::move(node->inputs[0]));
  }
}

}  // namespace

void filter_by_join_keys(NodePtr& root, Statistics& statistics) {
  if (!mark_joins(*root, statistics)) return;
  push_down_filters(root);
  resolve_markers(root, statistics);
}

}  // namespace varve::plan
