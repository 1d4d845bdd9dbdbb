// Removes the columns, definitions and aggregates that no later step reads.
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

template <typename Part>
void keep_needed(std::vector<Part>& parts, const ColumnSet& needed) {
  std::erase_if(parts, [&](const Part& part) { return !needed.contains(part.column->column_id()); });
}

// Each of `rows` has a value for each column.
void keep_needed(Expressions& columns, std::vector<Expressions>& rows, const ColumnSet& needed) {
  for (Expressions& values : rows) {
    Definitions row = pair_up(columns, values);
    keep_needed(row, needed);
    values = values_of(row);
  }
  std::erase_if(columns, [&](const ExpressionPtr& column) { return !needed.contains(column->column_id()); });
}

void prune(Node& node, const ColumnSet& needed) {
  std::visit(Overloaded{
                 [&](Scan& step) { keep_needed(step.columns, needed_from_inputs(node, needed)); },
                 [&](Compute& step) { keep_needed(step.definitions, needed); },
                 [&](Aggregate& step) { keep_needed(step.calls, needed); },
                 [&](Window& step) { keep_needed(step.calls, needed); },
                 [&](Totals& step) { keep_needed(step.merges, needed); },
                 [&](Repeat& step) { keep_needed(step.columns, step.copies, needed); },
                 [&](Union& step) { keep_needed(step.columns, step.values, needed); },
                 [](auto&) {},
             },
             node.step);

  const ColumnSet input_needed = needed_from_inputs(node, needed);
  for (NodePtr& input : node.inputs) {
    prune(*input, input_needed);
    const Compute* compute = input->as<Compute>();
    if (compute && compute->definitions.empty()) input = NodePtr(std::move(input->inputs[0]));
  }
}

}  // namespace

void prune_columns(Node& root) { prune(root, {}); }

}  // namespace varve::plan
