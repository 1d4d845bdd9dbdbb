// Where only the first few rows of each group are wanted, by ORDER BY with LIMIT BY or by a condition on row_number()
// or rank(), rows that cannot be among them are dropped before the sort.
#include <algorithm>

#include "query/operators/contenders.h"
#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

std::optional<Contenders> contenders_of(const Expressions& group_by, const std::vector<SortColumn>& order,
                                        size_t places) {
  const ColumnSet groups = set_of(group_by);
  const auto key = std::ranges::find_if(order, [&](const SortColumn& each) { return !uses_only(each.column, groups); });
  if (key == order.end() || key->column->type().is_nested() || places == 0 || places > kMostPlaces) return std::nullopt;
  return Contenders{group_by, *key, places};
}

// No row whose `place` is above this meets `condition`.
size_t last_place_allowed(const ExpressionPtr& condition, const ExpressionPtr& place) {
  if (!condition->is_call("equals") && !condition->is_call("less") && !condition->is_call("lessOrEquals"))
    return SIZE_MAX;
  const Expression& limit = *condition->arguments()[1];
  if (*condition->arguments()[0] != *place || !limit.is_constant() || limit.type().id() != TypeId::uint64 ||
      limit.value().is_null())
    return SIZE_MAX;
  return limit.value().as<uint64_t>();
}

void limit_window(const Filter& filter, Window& window) {
  const auto counts_rows_before = [](const WindowDefinition& call) { return is_place_in_order(*call.function); };
  if (!std::ranges::all_of(window.calls, counts_rows_before)) return;
  size_t places = SIZE_MAX;
  for (const ExpressionPtr& condition : split_conjuncts(filter.condition)) {
    if (!condition->is_deterministic()) return;
    for (const WindowDefinition& call : window.calls)
      places = std::min(places, last_place_allowed(condition, call.column));
  }
  window.contenders = contenders_of(window.partition_by, window.order_by, places);
}

void limit_sort(const LimitBy& limit, Node& sort) {
  const ColumnSet given = columns_given(sort);
  const auto is_given = [&](const ExpressionPtr& key) { return uses_only(key, given); };
  if (limit.count > kMostPlaces || limit.offset > kMostPlaces || !std::ranges::all_of(limit.keys, is_given)) return;
  sort.as<Sort>()->contenders = contenders_of(limit.keys, sort.as<Sort>()->keys, limit.offset + limit.count);
}

// The first step from `node` down that does more than compute columns row by row.
Node& below_computes(Node& node) {
  bool is_rowwise = node.as<Compute>() != nullptr;
  for_each_expression(node.step, [&](ExpressionPtr& value) { is_rowwise &= value->is_deterministic(); });
  return is_rowwise ? below_computes(node.input()) : node;
}

}  // namespace

void sort_only_contenders(NodePtr& node) {
  if (!node->as<Filter>() && !node->as<LimitBy>()) return;
  Node& below = below_computes(node->input());
  if (node->as<Filter>() && below.as<Window>()) limit_window(*node->as<Filter>(), *below.as<Window>());
  if (node->as<LimitBy>() && below.as<Sort>()) limit_sort(*node->as<LimitBy>(), below);
}

}  // namespace varve::plan
