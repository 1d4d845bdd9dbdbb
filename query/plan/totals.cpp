#include "query/plan/totals.h"

#include <algorithm>
#include <map>

#include "expr/evaluator.h"
#include "query/plan/columns.h"

namespace varve::plan {
namespace {

using Row = std::map<ColumnId, Vector>;

Chunk evaluate(const Expressions& values, const Row& row) {
  std::vector<ColumnId> layout;
  Chunk input{.rows = 1};
  const auto add_to_input = [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (!part->is_column() || std::count(layout.begin(), layout.end(), part->column_id()) > 0) return nullptr;
    const auto found = row.find(part->column_id());
    const Type& type = part->type();
    layout.push_back(part->column_id());
    input.columns.push_back(found != row.end() ? found->second : Vector::constant(type, type.default_value(), 1));
    return nullptr;
  };
  for (const ExpressionPtr& value : values) substitute(value, add_to_input);
  return Evaluator(values, layout).evaluate(input);
}

void define(const Definitions& definitions, Row& row) {
  const Chunk values = evaluate(values_of(definitions), row);
  for (size_t i = 0; i < definitions.size(); ++i) row[definitions[i].column->column_id()] = values.columns[i];
}

void add_totals(const Node& node, Row& row) {
  if (const auto* totals = node.as<Totals>()) {
    for (size_t i = 0; !totals->row->empty() && i < totals->merges.size(); ++i) {
      row[totals->merges[i].column->column_id()] = totals->row->front().columns[i];
    }
    return;
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!has_totals(*node.inputs[i])) continue;
    add_totals(*node.inputs[i], row);
    if (const auto* compute = node.as<Compute>()) define(compute->definitions, row);
    if (const auto* branches = node.as<Union>()) return define(pair_up(branches->columns, branches->values[i]), row);
  }
}

}  // namespace

bool has_totals(const Node& node) {
  if (node.as<Totals>()) return true;
  if (node.as<Aggregate>()) return false;
  return std::any_of(node.inputs.begin(), node.inputs.end(), [](const NodePtr& input) { return has_totals(*input); });
}

Chunk totals_row(const Node& root) {
  Row row;
  add_totals(root, row);
  return evaluate(root.as<Output>()->values, row);
}

}  // namespace varve::plan
