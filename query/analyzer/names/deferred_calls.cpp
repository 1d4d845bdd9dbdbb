#include "query/analyzer/names/deferred_calls.h"

#include <algorithm>
#include <utility>

#include "core/hash.h"
#include "query/plan/columns.h"

namespace varve::analyzer {
namespace {

bool has_same_keys(const plan::Window& left, const plan::Window& right) {
  const auto same_order = [](const plan::SortColumn& a, const plan::SortColumn& b) {
    return *a.column == *b.column && a.order.descending == b.order.descending &&
           a.order.nulls_first == b.order.nulls_first;
  };
  return plan::are_same(left.partition_by, right.partition_by) &&
         std::equal(left.order_by.begin(), left.order_by.end(), right.order_by.begin(), right.order_by.end(),
                    same_order);
}

}  // namespace

ExpressionPtr DeferredCalls::add_aggregate(std::string text, std::string name, std::vector<Value> parameters,
                                           Expressions arguments) {
  uint64_t hash = hash_bytes(name);
  for (const ExpressionPtr& argument : arguments) hash = mix_hash(hash, argument->hash());
  for (auto [entry, end] = aggregates_by_hash_.equal_range(hash); entry != end; ++entry) {
    const plan::AggregateDefinition& known = aggregates_[entry->second];
    if (known.name == name && known.parameters == parameters && plan::are_same(known.arguments, arguments)) {
      return known.column;
    }
  }
  plan::AggregateDefinition call =
      columns_.aggregate(std::move(name), std::move(parameters), std::move(arguments), std::move(text));
  aggregates_by_hash_.emplace(hash, aggregates_.size());
  return add(Kind::aggregate, aggregates_.emplace_back(std::move(call)).column);
}

ExpressionPtr DeferredCalls::add_array_join(ExpressionPtr array) {
  for (const Placeholder& known : placeholders_) {
    if (known.kind == Kind::array_join && *known.arguments[0] == *array) return known.column;
  }
  ExpressionPtr column = columns_.make(element_type(*array, ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT), "arrayJoin");
  return add(Kind::array_join, std::move(column), {std::move(array)});
}

ExpressionPtr DeferredCalls::add_grouping(Expressions keys) {
  return add(Kind::grouping, columns_.make(TypeId::uint64, "grouping"), std::move(keys));
}

ExpressionPtr DeferredCalls::add_subquery(JoinedSubquery subquery, Expressions outer_columns) {
  ExpressionPtr column =
      add(Kind::subquery, columns_.make(subquery.result->type(), "A correlated subquery"), std::move(outer_columns));
  placeholders_.back().subquery = std::make_shared<JoinedSubquery>(std::move(subquery));
  return column;
}

ExpressionPtr DeferredCalls::add_window(plan::Window window) {
  ExpressionPtr column = add(Kind::window, window.calls[0].column);
  for (plan::Window& known : windows_) {
    if (!has_same_keys(known, window)) continue;
    known.calls.push_back(std::move(window.calls[0]));
    return column;
  }
  windows_.push_back(std::move(window));
  return column;
}

DeferredCalls::Placeholder* DeferredCalls::find(ColumnId id) {
  const auto found = std::partition_point(placeholders_.begin(), placeholders_.end(),
                                          [&](const Placeholder& each) { return each.column->column_id() < id; });
  return found != placeholders_.end() && found->column->column_id() == id ? &*found : nullptr;
}

void DeferredCalls::require_none_in(const ExpressionPtr& value, std::string_view clause, ErrorCode array_join_code) {
  for (const ColumnId id : columns_used(value)) {
    const Placeholder* call = find(id);
    if (!call) continue;
    throw Error(call->is_per_row() ? array_join_code : ErrorCode::ILLEGAL_AGGREGATION,
                "{} cannot be used in {}. Compute it in a subquery.", call->column->name(), clause);
  }
}

std::vector<DeferredCalls::Placeholder> DeferredCalls::all(Kind kind) const {
  std::vector<Placeholder> found;
  std::copy_if(placeholders_.begin(), placeholders_.end(), std::back_inserter(found),
               [&](const Placeholder& each) { return each.kind == kind; });
  return found;
}

ExpressionPtr DeferredCalls::add(Kind kind, ExpressionPtr column, Expressions arguments) {
  return placeholders_.emplace_back(kind, std::move(column), std::move(arguments)).column;
}

Type element_type(const Expression& array, ErrorCode code) {
  if (array.type().physical() == Physical::array) return array.type().element();
  throw Error(code, "An array join needs an array or a map, but {} is {}.", array.to_string(), array.type().name());
}

}  // namespace varve::analyzer
