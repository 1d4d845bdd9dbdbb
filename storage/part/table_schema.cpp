#include "storage/part/table_schema.h"

#include <algorithm>
#include <numeric>

#include "expr/expression.h"

namespace varve {

std::vector<SortKey> TableSchema::key_order() const {
  std::vector<SortKey> order;
  order.reserve(sorting_key.size());
  for (const KeyElement& element : sorting_key) order.push_back({order.size(), element.order});
  return order;
}

Expressions TableSchema::key_expressions() const {
  Expressions expressions;
  expressions.reserve(sorting_key.size());
  for (const KeyElement& element : sorting_key) expressions.push_back(element.expression);
  return expressions;
}

std::vector<uint32_t> TableSchema::layout() const {
  std::vector<uint32_t> positions(columns.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

bool TableSchema::follows_from_key(const ExpressionPtr& expression) const {
  const auto is_same = [&](const KeyElement& element) { return *element.expression == *expression; };
  if (std::any_of(sorting_key.begin(), sorting_key.end(), is_same)) return true;
  if (expression->is_column()) return expression->column_id() >= kFirstLambdaParameter;
  const Expressions& arguments = expression->arguments();
  return expression->is_deterministic() && std::all_of(arguments.begin(), arguments.end(), [&](const auto& argument) {
           return follows_from_key(argument);
         });
}

}  // namespace varve
