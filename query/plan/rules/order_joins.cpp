// Puts inner joins of three or more inputs in a cheaper order. Of all the pairs that a key connects, it joins the one
// with the smallest result, again and again. The order in which they are written stays unless that is far better.
#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/row_order.h"
#include "query/plan/rules/rules.h"
#include "query/plan/statistics/statistics.h"
#include "query/plan/totals.h"

namespace varve::plan {
namespace {

using InputSet = uint64_t;  // A bit for each input.
constexpr size_t kMostInputs = 24;

constexpr double kCostOfHashedRow = 4;  // As against one that is looked up or given.
constexpr double kLeastGain = 1.5;

bool is_within(InputSet part, InputSet whole) { return (part & ~whole) == 0; }

// In another order, an expression sees rows that it does not see now.
bool can_move(Node& node) {
  const Join* join = node.as<Join>();
  bool movable = join ? join->kind == JoinKind::inner && join->strictness == JoinStrictness::all
                      : node.as<Filter>() && node.input().as<Join>() && can_move(node.input());
  for_each_expression(node.step,
                      [&](ExpressionPtr& value) { movable &= !value->can_throw() && value->is_deterministic(); });
  return movable;
}

// A tree of joins, as the two sets of inputs that each one brings together, from the bottom up.
using JoinOrder = std::vector<std::pair<InputSet, InputSet>>;

struct Equality {
  JoinKey key;
  InputSet left = 0;
  InputSet right = 0;
};

struct Condition {
  ExpressionPtr test;
  InputSet inputs = 0;
};

// Some joins, and the filters between them, taken apart.
struct JoinGraph {
  explicit JoinGraph(NodePtr& top) {
    add(top);
    if (inputs.size() > kMostInputs) return;
    for (const NodePtr* input : inputs) columns.push_back(columns_given(**input));
    for (Equality& each : equalities) each = {each.key, inputs_of(each.key.left), inputs_of(each.key.right)};
    for (Condition& each : conditions) each.inputs = inputs_of(each.test);
  }

  InputSet add(NodePtr& node) {
    if (!can_move(*node)) {
      inputs.push_back(&node);
      return InputSet{1} << std::min(inputs.size() - 1, kMostInputs);
    }
    if (const auto* filter = node->as<Filter>()) {
      for (const ExpressionPtr& test : split_conjuncts(filter->condition)) conditions.push_back({test});
      return add(node->inputs[0]);
    }
    for (const JoinKey& key : node->as<Join>()->keys) equalities.push_back({key});
    for (const ExpressionPtr& test : node->as<Join>()->conditions) conditions.push_back({test});
    const InputSet left = add(node->inputs[0]);
    const InputSet right = add(node->inputs[1]);
    as_written.emplace_back(left, right);
    return left | right;
  }

  InputSet inputs_of(const ExpressionPtr& value) const {
    InputSet found = 0;
    for (const ColumnId id : columns_used(value)) {
      for (size_t i = 0; i < columns.size(); ++i) found |= static_cast<InputSet>(columns[i].contains(id)) << i;
    }
    return found;
  }

  // Whether each side of every key is of one input. Then a key stays a key in any order.
  bool has_simple_keys() const {
    return std::ranges::all_of(equalities, [](const Equality& each) {
      return std::has_single_bit(each.left) && std::has_single_bit(each.right);
    });
  }

  std::vector<JoinKey> keys_between(InputSet left, InputSet right) const {
    std::vector<JoinKey> keys;
    for (const Equality& each : equalities) {
      if ((each.left & left) && (each.right & right)) keys.push_back(each.key);
      if ((each.left & right) && (each.right & left)) keys.push_back({each.key.right, each.key.left});
    }
    return keys;
  }

  // Those that can be tested once the two are joined, and not before.
  Expressions conditions_between(InputSet left, InputSet right) const {
    const auto is_tested_in = [](const Condition& each, InputSet joined) {
      return !std::has_single_bit(joined) && is_within(each.inputs, joined);
    };
    Expressions tests;
    for (const Condition& each : conditions) {
      if (is_tested_in(each, left | right) && !is_tested_in(each, left) && !is_tested_in(each, right))
        tests.push_back(each.test);
    }
    return tests;
  }

  std::vector<NodePtr*> inputs;
  std::vector<ColumnSet> columns;  // Of each input.
  std::vector<Equality> equalities;
  std::vector<Condition> conditions;
  JoinOrder as_written;
};

class OrderSearch {
 public:
  OrderSearch(const JoinGraph& graph, Statistics& statistics) : graph_(graph), statistics_(statistics) {
    // Of unknown size, the first input is taken for the facts and any other for a list of things.
    constexpr double kManyRows = 1e9;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const double rows = statistics.rows(**graph.inputs[i]).value_or(i == 0 ? kManyRows : kFewRows);
      rows_[InputSet{1} << i] = std::max(rows, 1.0);
    }
  }

  double cost(const JoinOrder& order) {
    double total = 0;
    for (const auto& [left, right] : order) {
      const auto [hashed, streamed] = std::minmax(rows_[left], rows_[right]);
      const bool tests_all_pairs = graph_.keys_between(left, right).empty();
      total += kCostOfHashedRow * hashed + (tests_all_pairs ? hashed * streamed : streamed) + joined_rows(left, right);
    }
    return total;
  }

  // The larger side of each join is its left one.
  JoinOrder smallest_first() {
    std::vector<InputSet> trees;
    trees.reserve(graph_.inputs.size());
    for (size_t i = 0; i < graph_.inputs.size(); ++i) trees.push_back(InputSet{1} << i);
    JoinOrder order;
    while (trees.size() > 1) {
      auto [left, right] = best_pair(trees);
      if (rows_[left] < rows_[right]) std::swap(left, right);
      order.emplace_back(left, right);
      std::erase(trees, right);
      std::ranges::replace(trees, left, left | right);
    }
    return order;
  }

 private:
  double joined_rows(InputSet left, InputSet right) {
    const auto [known, is_new] = rows_.try_emplace(left | right);
    if (!is_new) return known->second;
    const double pairs = rows_[left] * rows_[right] * statistics_.match_rate(graph_.keys_between(left, right));
    return known->second =
               std::max(pairs * (graph_.conditions_between(left, right).empty() ? 1 : kAssumedPassRate), 1.0);
  }

  std::pair<InputSet, InputSet> best_pair(const std::vector<InputSet>& trees) {
    std::vector<std::tuple<bool, double, InputSet, InputSet>> pairs;
    for (size_t i = 0; i < trees.size(); ++i) {
      for (size_t j = i + 1; j < trees.size(); ++j) {
        const bool lacks_keys = graph_.keys_between(trees[i], trees[j]).empty();
        pairs.emplace_back(lacks_keys, joined_rows(trees[i], trees[j]), trees[i], trees[j]);
      }
    }
    const auto [lacks_keys, rows, left, right] = std::ranges::min(pairs);
    return {left, right};
  }

  const JoinGraph& graph_;
  Statistics& statistics_;
  std::map<InputSet, double> rows_;
};

NodePtr assemble(const JoinGraph& graph, const JoinOrder& order) {
  std::map<InputSet, NodePtr> trees;
  for (size_t i = 0; i < graph.inputs.size(); ++i) trees[InputSet{1} << i] = std::move(*graph.inputs[i]);
  for (const auto& [left, right] : order) {
    NodePtr& tree = trees[left | right];
    tree = make_node(Join{.keys = graph.keys_between(left, right)}, std::move(trees[left]), std::move(trees[right]));
    Expressions conditions = graph.conditions_between(left, right);
    if (tree->as<Join>()->keys.empty()) {
      tree->as<Join>()->conditions = std::move(conditions);
    } else if (!conditions.empty()) {
      add_step(tree, Filter{make_conjunction(std::move(conditions))});
    }
  }
  return std::move(trees.rbegin()->second);
}

// Whether even every combination of the inputs' rows would be few.
bool is_tiny(const JoinGraph& graph) {
  double combinations = 1;
  for (const NodePtr* input : graph.inputs) combinations *= estimate_rows(**input);
  return combinations <= kFewRows;
}

}  // namespace

void order_joins(NodePtr& node, Statistics& statistics) {
  if (!can_move(*node)) {
    for (NodePtr& input : node->inputs) order_joins(input, statistics);
    return;
  }
  const JoinGraph graph(node);
  for (NodePtr* input : graph.inputs) order_joins(*input, statistics);
  const size_t count = graph.inputs.size();
  if (count < 3 || count > kMostInputs || !graph.has_simple_keys() || is_tiny(graph)) return;
  if (has_totals(*node) || is_sorted(*node)) return;

  OrderSearch search(graph, statistics);
  const double written_cost = search.cost(graph.as_written);
  const JoinOrder order = search.smallest_first();
  if (written_cost > kFewRows && written_cost > kLeastGain * search.cost(order)) node = assemble(graph, order);
}

}  // namespace varve::plan
