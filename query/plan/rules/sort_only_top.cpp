// ORDER BY with LIMIT keeps only the first rows, computes the columns that it does not sort by for those rows alone,
// and tells the scans which rows can no longer be among them.
#include <algorithm>
#include <array>
#include <utility>

#include "core/run/top_bound.h"
#include "expr/evaluator.h"
#include "expr/function.h"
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

// A condition that is false of the rows that sort after the bound as it then stands. That only tightens, so an
// answer that the evaluator remembers is still safe. Until there is a bound, NULL passes too.
ExpressionPtr within_bound(const ExpressionPtr& key, const std::shared_ptr<const TopBound>& bound) {
  const auto kernel = [bound](const Batch& batch) {
    const std::optional<TopKeys> worst = bound->get();
    if (!worst) return Vector::constant(batch.result_type, 1U, batch.rows);
    const ExpressionPtr values = make_column(0, batch[0].type());
    const ExpressionPtr test = make_call(bound->order().descending ? "greaterOrEquals" : "lessOrEquals",
                                         {values, make_constant(batch[0].type().plain(), worst->first)});
    return Evaluator({test}, std::array{values->column_id()}).evaluate({{batch[0]}, batch.rows}).columns[0];
  };
  const Type type = Type(TypeId::uint8).nullable(key->type().is_nullable());
  return make_bound_call("mayBeAmongTopRows", type, {key},
                         {.result_type = type, .kernel = kernel, .nulls = Nulls::visible});
}

// A column lets the scan skip granules. An expression is computed twice, to spare reading the other columns.
void bound_scan(Scan& scan, const ExpressionPtr& key, const ExpressionPtr& second,
                const std::shared_ptr<const TopBound>& bound) {
  if (key->is_column()) {
    scan.bound = bound;
    scan.bound_column = key;
    scan.second_bound_column = second;
    return;
  }
  const bool has_other_columns = scan.columns.size() > columns_used(key).size();
  const bool sorts_gaps_first = bound->order().nulls_first && (key->type().is_nullable() || key->type().is_float());
  const bool is_comparable = key->type().is_number() || key->type().is_temporal() || key->type().is_string();
  if (!has_other_columns || sorts_gaps_first || !is_comparable || key->is_constant()) return;
  const ExpressionPtr test = within_bound(key, bound);
  scan.filter = scan.filter ? make_conjunction({scan.filter, test}) : test;
}

// Null unless `column` is only another name for a column below `definitions`.
ExpressionPtr column_below(const ExpressionPtr& column, const Definitions& definitions) {
  const ExpressionPtr below = column ? inline_definitions(column, definitions) : nullptr;
  return below && below->is_column() ? below : nullptr;
}

// Goes down to the scans that `key` comes from, as long as dropping some rows changes nothing for the others.
// `second` is the column that settles ties, or null.
void bound_scans(Node& node, const ExpressionPtr& key, const ExpressionPtr& second,
                 const std::shared_ptr<const TopBound>& bound) {
  bool is_rowwise = !key->can_throw() && !key->is_costly() && key->is_deterministic();
  if (Scan* scan = node.as<Scan>()) {
    const ColumnSet given = columns_given(node);
    const bool gives_second = second && uses_only(second, given);
    if (is_rowwise && uses_only(key, given)) bound_scan(*scan, key, gives_second ? second : nullptr, bound);
    return;
  }
  for_each_expression(node.step, [&](ExpressionPtr& value) { is_rowwise &= value->is_deterministic(); });
  if (!is_rowwise) return;

  const auto go_below = [&](Node& input, const Definitions& definitions) {
    bound_scans(input, inline_definitions(key, definitions), column_below(second, definitions), bound);
  };
  const Join* join = node.as<Join>();
  if (node.as<Filter>() || (join && join->treats_left_rows_apart())) {
    bound_scans(node.input(), key, second, bound);
  } else if (const auto* compute = node.as<Compute>()) {
    if (key->is_column()) return go_below(node.input(), compute->definitions);
    if (uses_only(key, columns_given(node.input()))) bound_scans(node.input(), key, nullptr, bound);
  } else if (const auto* branches = node.as<Union>(); branches && key->is_column()) {
    for (size_t i = 0; i < node.inputs.size(); ++i)
      go_below(*node.inputs[i], pair_up(branches->columns, branches->values[i]));
  }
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
  if (first.column->type().is_nested()) return;
  const SortColumn second = sort->keys.size() > 1 ? sort->keys[1] : SortColumn();
  sort->bound = std::make_shared<TopBound>(first.order, second.order);
  bound_scans(sort_node.input(), first.column, second.column, sort->bound);
}

}  // namespace varve::plan
