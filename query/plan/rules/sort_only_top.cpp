// ORDER BY with LIMIT keeps only the first rows, computes the columns that it does not sort by for those rows alone,
// and tells the scan which rows can no longer be among them.
#include <algorithm>
#include <utility>

#include "core/run/top_bound.h"
#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

// Past this many rows, trimming again and again costs about as much as one full sort.
constexpr size_t kMostTopRows = 1'000'000;

// Moves what the sort does not need from the Compute steps right below it to above `limit`.
void postpone_computing(Node& sort, NodePtr& limit) {
  ColumnSet needed = needed_from_inputs(sort, {});
  std::vector<Definitions> postponed;
  for (Node* node = &sort.input(); node->as<Compute>(); node = &node->input()) {
    Definitions& definitions = node->as<Compute>()->definitions;
    const auto late = std::stable_partition(definitions.begin(), definitions.end(), [&](const Definition& each) {
      return needed.contains(each.column->column_id()) || !each.value->is_deterministic();
    });
    if (late != definitions.end()) postponed.emplace_back(late, definitions.end());
    definitions.erase(late, definitions.end());
    needed = needed_from_inputs(*node, std::move(needed));
  }
  for (; !postponed.empty(); postponed.pop_back()) add_step(limit, Compute{std::move(postponed.back())});
}

// The scan that `column` comes from, if dropping some of its rows changes nothing for the others.
Scan* find_scan(Node& node, const ExpressionPtr& column) {
  if (Scan* scan = node.as<Scan>()) return columns_given(node).contains(column->column_id()) ? scan : nullptr;
  const Join* join = node.as<Join>();
  bool is_rowwise = node.as<Compute>() || node.as<Filter>() || (join && join->treats_left_rows_apart());
  for_each_expression(node.step, [&](ExpressionPtr& value) { is_rowwise &= value->is_deterministic(); });
  return is_rowwise ? find_scan(node.input(), column) : nullptr;
}

}  // namespace

void sort_only_top(NodePtr& node) {
  const Limit* limit = node->as<Limit>();
  if (!limit || !limit->ties.empty() || limit->count == 0 || limit->end() > kMostTopRows) return;
  Node& sort_node = node->input();
  Sort* sort = sort_node.as<Sort>();
  if (!sort) return;

  sort->top = limit->end();
  postpone_computing(sort_node, node);

  const SortColumn& first = sort->keys[0];
  if (Scan* scan = first.column->type().is_nested() ? nullptr : find_scan(sort_node.input(), first.column)) {
    sort->bound = std::make_shared<TopBound>(first.order);
    scan->bound = sort->bound;
    scan->bound_column = first.column;
  }
}

}  // namespace varve::plan
