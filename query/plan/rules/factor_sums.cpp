// For integers, sum(x + c) is sum(x) + c * count() and sum(x * c) is sum(x) * c, so many such sums share one pass.
//
// The two sides are equal bit for bit: arithmetic on narrower integers widens and cannot wrap, and both arithmetic on
// 64 bits and the sum itself wrap modulo 2^64.
#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

bool is_plain_integer(const ExpressionPtr& value) {
  const Type& type = value->type();
  return type.is_integer() && !type.is_nullable() && !type.is_low_cardinality() && type.width() <= sizeof(uint64_t);
}

bool can_factor(const AggregateDefinition& call) {
  if (call.name != "sum" || call.arguments.size() != 1) return false;
  const Expression& term = *call.arguments[0];
  if (!term.is_call("plus") && !term.is_call("minus") && !term.is_call("multiply")) return false;
  const Expressions& operands = term.arguments();
  return is_plain_integer(operands[0]) && is_plain_integer(operands[1]) &&
         operands[0]->is_constant() != operands[1]->is_constant();
}

// Arithmetic widens its operands, which sum() does not need.
ExpressionPtr without_widening(const ExpressionPtr& value) {
  if (!value->is_call("CAST")) return value;
  const ExpressionPtr& source = value->arguments()[0];
  return is_plain_integer(source) && is_lossless_cast(source->type(), value->type()) ? source : value;
}

class Factoring {
 public:
  Factoring(std::vector<AggregateDefinition>& calls, ColumnMaker& columns) : calls_(calls), columns_(columns) {}

  ExpressionPtr factor(const AggregateDefinition& sum) {
    const Expression& term = *sum.arguments[0];
    const Type& type = sum.column->type();
    Expressions operands;
    for (const ExpressionPtr& operand : term.arguments()) {
      ExpressionPtr total =
          make_cast(operand->is_constant() ? operand : shared_call("sum", {without_widening(operand)}), type);
      if (operand->is_constant() && !term.is_call("multiply")) {
        total = make_call("multiply", {std::move(total), shared_call("count", {})});
      }
      operands.push_back(std::move(total));
    }
    return make_cast(make_call(term.name(), std::move(operands)), type);
  }

 private:
  ExpressionPtr shared_call(const std::string& name, Expressions arguments) {
    for (const AggregateDefinition& call : calls_) {
      if (call.name == name && are_same(call.arguments, arguments)) return call.column;
    }
    return calls_.emplace_back(columns_.aggregate(name, {}, std::move(arguments))).column;
  }

  std::vector<AggregateDefinition>& calls_;
  ColumnMaker& columns_;
};

}  // namespace

void factor_sums(NodePtr& node, ColumnMaker& columns) {
  Aggregate* aggregate = node->as<Aggregate>();
  if (!aggregate) return;
  std::vector<AggregateDefinition> sums;
  std::copy_if(aggregate->calls.begin(), aggregate->calls.end(), std::back_inserter(sums), can_factor);

  // A single sum for each group would become two states, which costs more than its arithmetic.
  if (sums.size() < (aggregate->keys.empty() ? 1 : 2)) return;
  std::erase_if(aggregate->calls, can_factor);

  Factoring factoring(aggregate->calls, columns);
  Compute results;
  for (const AggregateDefinition& sum : sums) results.definitions.push_back({sum.column, factoring.factor(sum)});
  add_step(node, std::move(results));
}

}  // namespace varve::plan
