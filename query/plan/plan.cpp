#include "query/plan/plan.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "expr/aggregates/aggregate_function.h"
#include "query/plan/columns.h"

namespace varve::plan {

Node::Node(Step step, std::vector<NodePtr> inputs) : step(std::move(step)), inputs(std::move(inputs)) {
  constexpr size_t kMaxDepth = 1000;
  for (const NodePtr& input : this->inputs) depth = std::max(depth, input->depth + 1);
  if (depth > kMaxDepth) {
    throw Error(ErrorCode::TOO_DEEP_SUBQUERIES,
                "The query needs more than {} steps in a row. Store a partial result in a table.", kMaxDepth);
  }
}

Node::~Node() = default;

NodePtr make_node(Step step, NodePtr input, NodePtr second_input) {
  std::vector<NodePtr> inputs;
  if (input) inputs.push_back(std::move(input));
  if (second_input) inputs.push_back(std::move(second_input));
  return std::make_unique<Node>(std::move(step), std::move(inputs));
}

void add_step(NodePtr& node, Step step) { node = make_node(std::move(step), std::move(node)); }

Definition ColumnMaker::define(ExpressionPtr value) {
  if (value->is_column()) return {value, value};
  ExpressionPtr column = make(value->type(), describes_values_ ? value->to_string() : "");
  return {std::move(column), std::move(value)};
}

AggregateDefinition ColumnMaker::aggregate(std::string name, std::vector<Value> parameters, Expressions arguments,
                                           std::string label) {
  AggregateFunctionPtr function = bind_aggregate(name, parameters, types_of(arguments));
  if (label.empty() && describes_values_) label = name + "(" + to_string(arguments) + ")";
  ExpressionPtr column = make(function->result_type(), std::move(label));
  return {std::move(column), std::move(name), std::move(parameters), std::move(arguments), std::move(function)};
}

}  // namespace varve::plan
