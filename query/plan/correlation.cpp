#include "query/plan/correlation.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "query/plan/columns.h"
#include "query/plan/join_condition.h"
#include "query/plan/row_numbers.h"
#include "query/plan/totals.h"

namespace varve::plan {
namespace {

void for_each_expression_below(Node& node, const std::function<void(ExpressionPtr&)>& visit) {
  for_each_expression(node.step, visit);
  for (const NodePtr& input : node.inputs) for_each_expression_below(*input, visit);
}

[[noreturn]] void refuse(std::string_view form) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "A correlated subquery {} is not implemented. Write it as a JOIN.", form);
}

class Lifter {
 public:
  Lifter(ColumnId first_inner, ColumnMaker& columns) : first_inner_(first_inner), columns_(columns) {}

  Correlation lift(NodePtr& node) {
    Correlation lifted = lift_inputs(*node);
    for_each_expression(node->step, [&](ExpressionPtr& value) { value = inline_definitions(value, lifted.values); });
    if (!lifted.aggregates.empty() || needs_all_pairs(*node, lifted)) {
      lift_whole_step(node, lifted);
      return lifted;
    }
    std::visit([&](auto& step) { pass(step, lifted); }, node->step);
    if (step_reads_outer(node->step)) refuse("that groups, sorts or joins by an outer column");
    if (lifted.conditions.empty()) return lifted;
    if (node->as<Limit>()) limit_each_group(node, lifted);
    if (auto* distinct = node->as<Distinct>()) add_keys(*node, distinct->keys, lifted);
    return lifted;
  }

 private:
  bool reads_outer(const ExpressionPtr& value) const {
    const std::vector<ColumnId> used = columns_used(value);
    return !used.empty() && used.front() < first_inner_;
  }

  bool reads_inner(const ExpressionPtr& value) const {
    const std::vector<ColumnId> used = columns_used(value);
    return !used.empty() && used.back() >= first_inner_;
  }

  bool is_key(const ExpressionPtr& condition) const {
    const auto is_mixed = [&](const ExpressionPtr& side) { return reads_outer(side) && reads_inner(side); };
    return condition->is_call("equals") && std::ranges::none_of(condition->arguments(), is_mixed);
  }

  bool needs_all_pairs(Node& node, const Correlation& lifted) const {
    const Aggregate* aggregate = node.as<Aggregate>();
    if (!aggregate || !aggregate->keys.empty()) return false;
    const auto is_no_key = [&](const ExpressionPtr& each) { return reads_inner(each) && !is_key(each); };
    return std::ranges::any_of(lifted.conditions, is_no_key) || step_reads_outer(node.step);
  }

  bool step_reads_outer(Step& step) const {
    bool found = false;
    for_each_expression(step, [&](const ExpressionPtr& value) { found |= reads_outer(value); });
    return found;
  }

  // The aggregate that needs all pairs, and the Compute steps above it.
  static void lift_whole_step(NodePtr& node, Correlation& lifted) {
    if (const auto* compute = node->as<Compute>()) {
      lifted.values.insert(lifted.values.end(), compute->definitions.begin(), compute->definitions.end());
    } else if (lifted.aggregates.empty()) {
      lifted.aggregates = node->as<Aggregate>()->calls;
      lifted.drops_empty_group = true;
    } else {
      refuse("that has further clauses after an aggregate over a condition other than inner = outer");
    }
    node = NodePtr(std::move(node->inputs[0]));
  }

  // Of a side that a join pads or picks from, a condition means something else above the join.
  static bool keeps_all_rows_of(const Join& join, size_t side) {
    const bool is_padded = side == 0 ? join.pads_left() : join.pads_right();
    return !is_padded && (join.strictness == JoinStrictness::all || join.kind != JoinKind::inner);
  }

  Correlation lift_inputs(Node& node) {
    Correlation all;
    for (size_t side = 0; side < node.inputs.size(); ++side) {
      Correlation lifted = lift(node.inputs[side]);
      if (!lifted.aggregates.empty()) return lifted;
      if (lifted.conditions.empty() && lifted.values.empty()) continue;
      const Join* join = node.as<Join>();
      if (join && !keeps_all_rows_of(*join, side)) refuse("inside an outer, ANY or ASOF join");
      if (lifted.drops_empty_group && (join || node.as<Aggregate>())) refuse("that aggregates in its FROM");
      all.conditions.insert(all.conditions.end(), lifted.conditions.begin(), lifted.conditions.end());
      all.values.insert(all.values.end(), lifted.values.begin(), lifted.values.end());
      all.drops_empty_group = lifted.drops_empty_group;
    }
    return all;
  }

  void take_outer(Expressions& conditions, Correlation& lifted) const {
    std::erase_if(conditions, [&](const ExpressionPtr& condition) {
      const bool is_outer = reads_outer(condition);
      if (is_outer) lifted.conditions.push_back(condition);
      return is_outer;
    });
  }

  // The inner side of each equality, with a column for it, which the condition reads from now on.
  Definitions make_keys(Correlation& lifted) {
    Definitions keys;
    for (ExpressionPtr& condition : lifted.conditions) {
      if (!reads_inner(condition)) continue;
      if (!is_key(condition)) refuse("that has GROUP BY, DISTINCT or LIMIT above a condition other than inner = outer");
      Expressions sides = condition->arguments();
      const size_t inner = reads_outer(sides[0]) ? 1 : 0;
      keys.push_back({columns_.make(sides[inner]->type(), "correlated key"), sides[inner]});
      sides[inner] = keys.back().column;
      condition = condition->with_arguments(std::move(sides));
    }
    return keys;
  }

  void add_keys(Node& node, Expressions& keys, Correlation& lifted) {
    const Definitions added = make_keys(lifted);
    for (const Definition& key : added) keys.push_back(key.column);
    add_step(node.inputs[0], Compute{added});
  }

  void limit_each_group(NodePtr& node, Correlation& lifted) {
    const Limit limit = *node->as<Limit>();
    if (!limit.ties.empty()) refuse("with WITH TIES");
    LimitBy each{{}, limit.offset, limit.count};
    add_keys(*node, each.keys, lifted);
    if (!each.keys.empty()) node->step = std::move(each);
  }

  void pass(Filter& step, Correlation& lifted) const {
    Expressions conditions = split_conjuncts(step.condition);
    take_outer(conditions, lifted);
    step.condition = make_conjunction(std::move(conditions));
  }

  void pass(Compute& step, Correlation& lifted) const {
    std::erase_if(step.definitions, [&](const Definition& definition) {
      const bool is_outer = reads_outer(definition.value);
      if (is_outer) lifted.values.push_back(definition);
      return is_outer;
    });
  }

  void pass(Join& step, Correlation& lifted) const {
    if (step.kind == JoinKind::inner && step.strictness == JoinStrictness::all) take_outer(step.conditions, lifted);
  }

  void pass(Aggregate& step, Correlation& lifted) {
    lifted.values.clear();
    lifted.drops_empty_group = step.keys.empty() && !lifted.conditions.empty();
    for (Definition& key : make_keys(lifted)) step.keys.push_back(std::move(key));
  }

  static void pass(Sort&, Correlation&) {}
  static void pass(Distinct&, Correlation&) {}
  static void pass(Limit&, Correlation&) {}
  static void pass(ArrayJoin&, Correlation&) {}

  template <typename Other>
  static void pass(Other&, Correlation& lifted) {
    if (!lifted.conditions.empty()) refuse("with UNION, LIMIT BY, ROLLUP, WITH FILL or a window function");
  }

  const ColumnId first_inner_;
  ColumnMaker& columns_;
};

// Makes one row of those with the same `number`, in which the `carried` columns all have one value.
void aggregate_matches(NodePtr& pairs, const ExpressionPtr& number, const Expressions& carried,
                       std::vector<AggregateDefinition> calls, ColumnMaker& columns) {
  Compute restore;
  ColumnSet seen = {number->column_id()};
  for (const ExpressionPtr& column : carried) {
    if (!seen.insert(column->column_id()).second) continue;
    calls.push_back(columns.aggregate("any", {}, {column}));
    restore.definitions.push_back({column, make_cast(calls.back().column, column->type())});
  }
  add_step(pairs, Aggregate{{{number, number}}, std::move(calls)});
  add_step(pairs, Sort{{{number, {}}}});
  add_step(pairs, std::move(restore));
}

}  // namespace

void join_correlated(NodePtr& outer, NodePtr inner, const Correlation& lifted, const ExpressionPtr& marker,
                     ColumnMaker& columns) {
  const bool aggregates = !lifted.aggregates.empty();
  if (aggregates && has_totals(*outer)) refuse("that aggregates by an inequality after WITH TOTALS");
  const ExpressionPtr number = aggregates ? number_rows(outer, columns) : nullptr;
  Expressions carried = list_columns_given(*outer);
  carried.push_back(marker);
  outer = make_node(Join{JoinKind::left, aggregates ? JoinStrictness::all : JoinStrictness::any}, std::move(outer),
                    std::move(inner));
  const JoinSides sides(*outer);
  for (const ExpressionPtr& condition : lifted.conditions) add_join_condition(*outer->as<Join>(), sides, condition);
  if (aggregates) aggregate_matches(outer, number, carried, lifted.aggregates, columns);
}

Expressions outer_columns(Node& node, const Expressions& values, ColumnId first_inner) {
  std::map<ColumnId, ExpressionPtr> found;
  const auto search = [&](const ExpressionPtr& value) {
    substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
      if (part->is_column() && part->column_id() < first_inner) found.emplace(part->column_id(), part);
      return nullptr;
    });
  };
  for_each_expression_below(node, search);
  for (const ExpressionPtr& value : values) search(value);
  Expressions columns;
  columns.reserve(found.size());
  for (const auto& [id, column] : found) columns.push_back(column);
  return columns;
}

Correlation decorrelate(NodePtr& node, ColumnId first_inner, ColumnMaker& columns) {
  return Lifter(first_inner, columns).lift(node);
}

}  // namespace varve::plan
