#include "query/analyzer/set_operation.h"

#include <utility>

#include "query/analyzer/names/scope.h"
#include "query/plan/columns.h"

namespace varve::analyzer {
namespace {

using Kind = ast::SetOperation::Kind;
using Mode = ast::SetOperation::Mode;

const ast::Select& first_select(const ast::Query& query) {
  const auto* select = query.as<ast::Select>();
  return select ? *select : first_select(*query.as<ast::SetOperation>()->inputs.front());
}

void require_equal_widths(const std::vector<Relation>& inputs) {
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i].columns.size() == inputs[0].columns.size()) continue;
    throw Error(ErrorCode::UNION_ALL_RESULT_STRUCTURES_MISMATCH,
                "The queries of a UNION, INTERSECT or EXCEPT need the same number of columns, but the first has {} and "
                "query {} has {}.",
                inputs[0].columns.size(), i + 1, inputs[i].columns.size());
  }
}

Relation union_all(std::vector<Relation> inputs, plan::ColumnMaker& columns) {
  Relation result{.context = inputs.back().context, .redefined = inputs[0].redefined};
  plan::Union step{.values = std::vector<Expressions>(inputs.size())};
  for (size_t position = 0; position < inputs[0].columns.size(); ++position) {
    std::vector<Type> types;
    types.reserve(inputs.size());
    for (const Relation& input : inputs) types.push_back(input.columns[position].value->type());
    const std::string& name = inputs[0].columns[position].name;
    const ExpressionPtr column = columns.make(common_type(types), name);
    for (size_t i = 0; i < inputs.size(); ++i)
      step.values[i].push_back(make_cast(inputs[i].columns[position].value, column->type()));
    step.columns.push_back(column);
    result.columns.push_back({name, column});
  }
  std::vector<plan::NodePtr> plans;
  plans.reserve(inputs.size());
  for (Relation& input : inputs) plans.push_back(std::move(input.plan));
  result.plan = std::make_unique<plan::Node>(std::move(step), std::move(plans));
  return result;
}

// Counts each row's occurrences on both sides with one aggregation, and then repeats it as often as is due.
Relation compare_rows(Relation left, Relation right, const ast::SetOperation& operation, plan::ColumnMaker& columns) {
  std::vector<Relation> sides;
  sides.push_back(std::move(left));
  sides.push_back(std::move(right));
  for (size_t side = 0; side < 2; ++side) {
    sides[side].columns.push_back({"is right", make_literal(side)});
    sides[side].columns.push_back({"is left", make_literal(1 - side)});
  }
  Relation result = union_all(std::move(sides), columns);

  plan::Aggregate counting;
  for (size_t side = 0; side < 2; ++side) {
    counting.calls.push_back(columns.aggregate("sum", {}, {result.columns.back().value}));
    result.columns.pop_back();
  }
  counting.keys = plan::pair_up(result.values(), result.values());
  const ExpressionPtr in_left = counting.calls[0].column;
  const ExpressionPtr in_right = counting.calls[1].column;
  plan::add_step(result.plan, std::move(counting));

  const ExpressionPtr in_both = make_call("least", {in_left, in_right});
  const bool intersects = operation.kind == Kind::intersect;
  if (operation.mode == Mode::distinct) {
    plan::add_step(result.plan, plan::Filter{intersects ? in_both : make_call("not", {in_right})});
  } else {
    const ExpressionPtr copies =
        intersects ? in_both : make_cast(make_call("minus", {in_left, in_both}), TypeId::uint64);
    const ExpressionPtr range = make_call("range", {copies});
    plan::add_step(result.plan, plan::ArrayJoin{{{columns.make(range->type().element(), "copy"), range}}});
  }
  return result;
}

}  // namespace

Relation analyze_set_operation(const ast::SetOperation& operation, const Surroundings& surroundings) {
  if (operation.kind == Kind::union_ && operation.mode == Mode::unspecified) {
    throw Error(ErrorCode::EXPECTED_ALL_OR_DISTINCT,
                "Write UNION ALL to keep equal rows, or UNION DISTINCT to remove them.");
  }
  const Surroundings shared{surroundings.analysis,
                            with_settings(surroundings.context, last_select(*operation.inputs.back()).settings),
                            surroundings.outer, surroundings.sees_outer_row};
  Scope first_with(shared);
  first_with.declare_with(first_select(*operation.inputs.front()));

  std::vector<Relation> inputs;
  inputs.reserve(operation.inputs.size());
  for (const ast::QueryPtr& input : operation.inputs) {
    inputs.push_back(analyze_query(*input, inputs.empty() ? shared : first_with.for_subquery()));
  }
  require_equal_widths(inputs);

  plan::ColumnMaker& columns = surroundings.analysis.columns;
  if (operation.kind == Kind::union_) {
    Relation result = union_all(std::move(inputs), columns);
    if (operation.mode == Mode::distinct) plan::add_step(result.plan, plan::Distinct{result.values()});
    return result;
  }
  Relation result = std::move(inputs[0]);
  for (size_t i = 1; i < inputs.size(); ++i)
    result = compare_rows(std::move(result), std::move(inputs[i]), operation, columns);
  return result;
}

const ast::Select& last_select(const ast::Query& query) {
  const auto* select = query.as<ast::Select>();
  return select ? *select : last_select(*query.as<ast::SetOperation>()->inputs.back());
}

}  // namespace varve::analyzer
