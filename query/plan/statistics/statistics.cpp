#include "query/plan/statistics/statistics.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"

namespace varve::plan {
namespace {

std::optional<double> unfiltered_rows(const Node& node) {
  const uint64_t rows = estimate_rows(node);
  return rows == UINT64_MAX ? std::nullopt : std::optional<double>(rows);
}

}  // namespace

void Statistics::note_origins(const Node& node) {
  for (const NodePtr& input : node.inputs) note_origins(*input);
  const auto* aggregate = node.as<Aggregate>();
  if (const auto* compute = node.as<Compute>(); compute || aggregate) {
    for (const auto& [column, value] : compute ? compute->definitions : aggregate->keys)
      origins_.try_emplace(column->column_id(), &node, value);
  }
  if (node.as<Compute>() || node.as<Filter>() || node.as<Join>()) return;
  for (const ColumnId id : columns_given(node)) origins_.try_emplace(id, &node, nullptr);
}

// The step that the first of its columns stems from, or null.
const Node* Statistics::source_of(const ExpressionPtr& value) const {
  const std::vector<ColumnId> used = columns_used(value);
  const auto origin = used.empty() ? origins_.end() : origins_.find(used[0]);
  if (origin == origins_.end()) return nullptr;
  return origin->second.value ? source_of(origin->second.value) : origin->second.node;
}

std::optional<ScanSize> Statistics::size(const Scan& scan) {
  const auto known = sizes_.find(&scan);
  return known != sizes_.end() ? known->second : sizes_[&scan] = sample_size(scan);
}

std::optional<double> Statistics::distinct(const ExpressionPtr& value) {
  if (const auto known = distinct_.find(value); known != distinct_.end()) return known->second;
  const std::optional<double> count = find_distinct(value);
  return distinct_[value] = count;
}

std::optional<double> Statistics::find_distinct(const ExpressionPtr& value) {
  const Node* source = source_of(value);
  const Scan* scan = source ? source->as<Scan>() : nullptr;
  if (!scan || !size(*scan)) return std::nullopt;
  if (uses_only(value, columns_given(*source)) && !value->can_throw() && value->is_deterministic())
    return sample_distinct(*scan, value);
  if (value->is_column()) return distinct(origins_.at(value->column_id()).value);

  // A function of one argument is taken to keep its values apart, as a cast does.
  const bool has_one_argument = value->is_call() && value->arguments().size() == 1;
  return has_one_argument ? distinct(value->arguments()[0]) : std::nullopt;
}

// How many values the keys can take together, if they all compare the same two sources.
double Statistics::count_key_values(std::span<const JoinKey> keys) {
  const auto rows_behind = [&](const ExpressionPtr& value) -> double {
    const Node* source = source_of(value);
    return source ? unfiltered_rows(*source).value_or(kFewRows) : kFewRows;
  };
  // Where the values say nothing, the keys are taken to be unique in the smaller table.
  const double smaller_table = std::min(rows_behind(keys[0].left), rows_behind(keys[0].right));
  double product = 1;
  double largest = 1;
  for (const auto& [left, right] : keys) {
    const double values = std::max(distinct(left), distinct(right)).value_or(smaller_table);
    product *= std::max(values, 1.0);
    largest = std::max(largest, values);
  }
  return std::min(product, std::max(smaller_table, largest));
}

double Statistics::match_rate(std::span<const JoinKey> keys) {
  std::map<std::pair<const Node*, const Node*>, std::vector<JoinKey>> by_sources;
  for (const JoinKey& key : keys) by_sources[{source_of(key.left), source_of(key.right)}].push_back(key);
  double rate = 1;
  for (const auto& [sources, same_tables] : by_sources) rate /= count_key_values(same_tables);
  return rate;
}

double Statistics::count_groups(const Expressions& keys, double input_rows) {
  double groups = 1;
  for (const ExpressionPtr& key : keys) groups *= distinct(key).value_or(input_rows);
  return std::min(groups, input_rows);
}

double Statistics::count_joined(const Join& join, double left, double right) {
  const double pairs = left * right * match_rate(join.keys) * (join.conditions.empty() ? 1 : kAssumedPassRate);
  const double padded = (join.pads_right() ? left : 0) + (join.pads_left() ? right : 0);
  if (join.strictness == JoinStrictness::all) return std::max(pairs, padded);
  if (join.strictness == JoinStrictness::semi) return std::min(pairs, padded);
  return join.kind == JoinKind::inner ? std::min(pairs, left) : padded;
}

std::optional<double> Statistics::rows(const Node& node) {
  if (const auto* scan = node.as<Scan>(); scan && size(*scan)) return size(*scan)->rows_given;
  if (node.inputs.empty()) return unfiltered_rows(node);
  const auto* aggregate = node.as<Aggregate>();
  if (aggregate && aggregate->keys.empty()) return 1;

  std::vector<double> inputs;
  for (const NodePtr& input : node.inputs) {
    const std::optional<double> count = rows(*input);
    if (!count) return unfiltered_rows(node);
    inputs.push_back(*count);
  }
  if (const auto* join = node.as<Join>()) return count_joined(*join, inputs[0], inputs[1]);
  if (aggregate) return count_groups(values_of(aggregate->keys), inputs[0]);
  if (const auto* step = node.as<Distinct>()) return count_groups(step->keys, inputs[0]);
  if (const auto* limit = node.as<Limit>()) return std::min<double>(inputs[0], limit->count);
  if (node.as<Filter>()) return inputs[0] * kAssumedPassRate;
  return std::reduce(inputs.begin(), inputs.end());
}

}  // namespace varve::plan
