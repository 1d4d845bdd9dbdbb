#include "shards/read/planning/key_filter.h"

#include <algorithm>

#include "expr/evaluator.h"
#include "expr/value_set.h"

namespace varve::shards {
namespace {

constexpr size_t kMostCombinations = 100'000;

ExpressionPtr find_column(const ExpressionPtr& expression, ColumnId id) {
  ExpressionPtr found;
  substitute(expression, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part->is_column() && part->column_id() == id) found = part;
    return nullptr;
  });
  return found;
}

// For `(..., column, ...) IN set`.
std::optional<Vector> values_of_field(const Expression& column, const Expression& tuple, const ValueSet& set) {
  const Expressions& fields = tuple.arguments();
  const auto found = std::ranges::find_if(fields, [&](const ExpressionPtr& field) { return *field == column; });
  if (found == fields.end() || set.size() == 0) return std::nullopt;
  return set.members().fields()[found - fields.begin()].with_type(column.type());
}

std::optional<Vector> listed_values(const Expression& column, const Expression& condition) {
  if (!condition.is_call("equals") && !condition.is_call("in")) return std::nullopt;
  const Expressions& arguments = condition.arguments();
  if (condition.set() && arguments[0]->is_call("tuple"))
    return values_of_field(column, *arguments[0], *condition.set());
  if (*arguments[0] != column) return std::nullopt;
  if (condition.set()) return condition.set()->members().with_type(column.type());
  const Expression& other = *arguments[1];
  if (!other.is_constant() || other.constant().is_null(0) || other.type().plain() != column.type().plain())
    return std::nullopt;
  return other.constant().with_type(column.type());
}

std::optional<Vector> values_of_column(const Expression& column, const Expression& condition) {
  const bool is_either = condition.is_call("or");
  if (!is_either && !condition.is_call("and")) return listed_values(column, condition);
  std::vector<Vector> lists;
  for (const ExpressionPtr& part : condition.arguments()) {
    std::optional<Vector> values = values_of_column(column, *part);
    if (!values && is_either) return std::nullopt;
    if (values) lists.push_back(*std::move(values));
  }
  if (lists.empty()) return std::nullopt;
  return is_either ? concatenate(column.type(), lists) : std::ranges::min(lists, {}, &Vector::size);
}

// Each row of `rows` with each of `values`, as one more column.
Chunk cross(const Chunk& rows, const Vector& values) {
  std::vector<uint32_t> left;
  std::vector<uint32_t> right;
  for (size_t pair = 0; pair < rows.rows * values.size(); ++pair) {
    left.push_back(pair / values.size());
    right.push_back(pair % values.size());
  }
  Chunk crossed = rows.take(left);
  crossed.columns.push_back(values.take(right));
  return crossed;
}

}  // namespace

std::optional<Vector> possible_values(const ExpressionPtr& key, const ExpressionPtr& filter) {
  const std::vector<ColumnId> columns = columns_used(key);
  Chunk combinations{.rows = 1};
  for (const ColumnId id : columns) {
    const std::optional<Vector> values = values_of_column(*find_column(key, id), *filter);
    if (!values || values->size() == 0 || combinations.rows * values->size() > kMostCombinations) return std::nullopt;
    combinations = cross(combinations, *values);
  }
  try {
    return Evaluator({key}, columns).evaluate(combinations).columns[0];
  } catch (const Error&) {
    return std::nullopt;  // The key is not defined for a value that the filter names, which is no fault of the query.
  }
}

}  // namespace varve::shards
