#include "query/analyzer/clauses/fill.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text/strings.h"
#include "query/plan/columns.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::INVALID_WITH_FILL_EXPRESSION;

ExpressionPtr bind_option(const ast::ExpressionPtr& node, Scope& scope) {
  ExpressionPtr value = scope.bind_constant(node, "FROM, TO and STEP of WITH FILL", kInvalid);
  if (value->value().is_number()) return value;
  throw Error(kInvalid, "WITH FILL takes numbers, dates and intervals, but it was given {}.", to_sql(*node));
}

// TO is excluded, so it may lie just outside the key's type.
std::optional<Value> bind_end(const ast::ExpressionPtr& node, const Type& type, Scope& scope, bool must_fit) {
  if (!node) return std::nullopt;
  const ExpressionPtr end = bind_option(node, scope);
  if (!must_fit && type.is_integer() && end->type().is_integer()) return end->value();
  try {
    return cast_value(end->value(), end->type(), type, CastMode::checked);
  } catch (const Error& error) {
    throw Error(kInvalid, "{} in WITH FILL does not suit the sort key. {}", to_sql(*node), error.message());
  }
}

// In the coarsest unit that has all the digits of the DateTime64 `key`.
ExpressionPtr seconds_as_interval(const ExpressionPtr& seconds, const Type& key) {
  constexpr std::string_view kUnits[] = {"toIntervalSecond", "toIntervalMillisecond", "toIntervalMicrosecond",
                                         "toIntervalNanosecond"};
  const size_t unit = (key.scale() + 2) / 3;
  const double count = make_cast(seconds, TypeId::float64)->value().as<double>() * std::pow(1000, unit);
  return make_call(kUnits[unit], {make_cast(make_literal(std::round(count)), TypeId::int64)});
}

plan::FillColumn bind_fill(const ast::OrderItem& item, const plan::SortColumn& key, Scope& scope) {
  if (item.fill_staleness) refuse("STALENESS");
  const Type& type = key.column->type();
  if (!type.is_number() && !type.is_temporal())
    throw Error(kInvalid, "WITH FILL needs a number or a date, but {} is {}.", to_sql(*item.expression), type.name());

  const int direction = key.order.descending ? -1 : 1;
  ExpressionPtr step = item.fill_step ? bind_option(item.fill_step, scope) : make_literal(direction);
  if (compare(step->value(), 0) * direction <= 0) {
    throw Error(kInvalid,
                "The STEP of WITH FILL must be above 0 for an ascending key, and below 0 for a descending one.");
  }
  if (step->type().is_temporal()) step = make_cast(step, TypeId::float64);
  const bool has_fraction = step->type().is_float() || step->type().id() == TypeId::decimal;
  if (type.id() == TypeId::datetime64 && has_fraction) step = seconds_as_interval(step, type);
  if (type.id() == TypeId::decimal) step = make_cast(step, type);

  plan::FillColumn fill{key, make_cast(make_call("plus", {key.column, step}), type),
                        bind_end(item.fill_from, type, scope, true), bind_end(item.fill_to, type, scope, false)};
  if (fill.from && fill.to && compare(*fill.to, *fill.from) * direction < 0) {
    throw Error(kInvalid, "FROM and TO of WITH FILL are the wrong way round for the direction of the sort.");
  }
  return fill;
}

// INTERPOLATE speaks of the result's columns, and not of those of FROM.
plan::Definitions bind_interpolations(const ast::Expressions& nodes, const std::vector<NamedValue>& results,
                                      const plan::ColumnSet& keys, const Scope& outer) {
  plan::Definitions definitions;
  std::vector<SourceColumn> columns;
  columns.reserve(results.size());
  for (const auto& [name, column] : results) {
    columns.push_back({name, column});
    if (nodes.empty() && !keys.contains(column->column_id())) definitions.push_back({column, column});
  }
  Scope scope(outer.for_subquery());
  scope.set_columns({{{}}, std::move(columns)});
  for (const ast::ExpressionPtr& node : nodes) {
    const ExpressionPtr column = scope.bind(ast::make_identifier(node->alias));
    if (!column->is_column() || keys.contains(column->column_id())) {
      throw Error(kInvalid, "INTERPOLATE cannot set {}: it must be a result column and no sort key.",
                  backquote(node->alias));
    }
    const ExpressionPtr value = scope.bind(node);
    scope.deferred().require_none_in(value, "INTERPOLATE", kInvalid);
    definitions.push_back({column, make_cast(value, column->type())});
  }
  return definitions;
}

}  // namespace

plan::Fill analyze_fill(const ast::Select& select, const std::vector<OrderKey>& keys,
                        const std::vector<plan::SortColumn>& sorted, const std::vector<NamedValue>& results,
                        Scope& scope) {
  plan::Fill fill;
  plan::ColumnSet key_columns;
  for (size_t i = 0; i < keys.size(); ++i) {
    const ast::OrderItem& item = *keys[i].written;
    fill.keys.push_back(item.with_fill ? bind_fill(item, sorted[i], scope) : plan::FillColumn{sorted[i]});
    key_columns.insert(sorted[i].column->column_id());
  }
  while (!fill.keys.back().next) fill.keys.pop_back();
  scope.analysis().count_work(fill.keys.size() * fill.keys.size());  // The operator recurses for each key.
  if (select.interpolate) fill.interpolations = bind_interpolations(*select.interpolate, results, key_columns, scope);
  return fill;
}

}  // namespace varve::analyzer
