// Moves each conjunct of a filter as near to the scans as it can go, and into them.
//
// Conjuncts keep their order, and one that can throw never passes one that stays behind, because that one may be its
// guard, as in b != 0 AND intDiv(a, b) > 1.
#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/join_condition.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

using Test = std::function<bool(const ExpressionPtr&)>;

void push_down(NodePtr& node, Expressions conditions);

// Takes the conditions that pass `can_move` out of `conditions`, and drops those that are always true.
Expressions take_movable(Expressions& conditions, const Test& can_move) {
  Expressions moving;
  Expressions staying;
  for (ExpressionPtr& condition : conditions) {
    if (condition->is_constant() && condition->value().is_number() && condition->value() != Value(0)) continue;
    const bool guarded = condition->can_throw() && !staying.empty();
    const bool moves = !guarded && condition->is_deterministic() && can_move(condition);
    (moves ? moving : staying).push_back(std::move(condition));
  }
  conditions = std::move(staying);
  return moving;
}

Test using_only(ColumnSet columns) {
  return [columns = std::move(columns)](const ExpressionPtr& condition) { return uses_only(condition, columns); };
}

Test not_using(ColumnSet columns) {
  return [columns = std::move(columns)](const ExpressionPtr& condition) {
    const std::vector<ColumnId> used = columns_used(condition);
    return std::none_of(used.begin(), used.end(), [&](ColumnId id) { return columns.contains(id); });
  };
}

// With a constant in place of its column, a condition is computed at once, where no guard can protect it.
Expressions take_inlinable(Expressions& conditions, const Definitions& definitions, const Test& can_move) {
  ColumnSet constants;
  for (const auto& [column, value] : definitions) {
    if (value->is_constant()) constants.insert(column->column_id());
  }
  const Test avoids_constants = not_using(std::move(constants));
  return take_movable(conditions, [&](const ExpressionPtr& condition) {
    return can_move(condition) && (!condition->can_throw() || avoids_constants(condition));
  });
}

void append(Expressions& target, const Expressions& more) { target.insert(target.end(), more.begin(), more.end()); }

Expressions inlined(const Expressions& conditions, const Definitions& definitions) {
  Expressions result;
  for (const ExpressionPtr& condition : conditions) {
    append(result, split_conjuncts(inline_definitions(condition, definitions)));
  }
  return result;
}

// Each takes from `conditions` what it can move below its step, and goes on with the inputs.
class Descent {
 public:
  Descent(Node& node, Expressions& conditions) : node_(node), conditions_(conditions) {}

  void operator()(Scan& scan) {
    Expressions moving = take_movable(conditions_, not_using({}));
    if (moving.empty()) return;
    if (scan.filter) moving.insert(moving.begin(), scan.filter);
    scan.filter = make_conjunction(std::move(moving));
  }

  void operator()(Compute& compute) {
    ColumnSet computed_once;
    for (const auto& [column, value] : compute.definitions) {
      // A function such as rowNumberInAllBlocks() must see the rows that it would see without this rule.
      if (!value->is_deterministic()) return descend({});
      if (value->is_costly()) computed_once.insert(column->column_id());
    }
    descend(inlined(take_inlinable(conditions_, compute.definitions, not_using(std::move(computed_once))),
                    compute.definitions));
  }

  void operator()(Aggregate& aggregate) {
    if (aggregate.keys.empty()) return descend({});
    ColumnSet keys;
    for (const auto& [column, value] : aggregate.keys) {
      if (value->is_deterministic() && !value->is_costly()) keys.insert(column->column_id());
    }
    descend(inlined(take_inlinable(conditions_, aggregate.keys, using_only(std::move(keys))), aggregate.keys));
  }

  void operator()(Distinct& distinct) { descend(take_movable(conditions_, using_only(set_of(distinct.keys)))); }
  void operator()(LimitBy& limit) { descend(take_movable(conditions_, using_only(set_of(limit.keys)))); }
  void operator()(Window& window) { descend(take_movable(conditions_, using_only(set_of(window.partition_by)))); }
  void operator()(Sort&) { descend(take_movable(conditions_, not_using({}))); }

  void operator()(ArrayJoin& array_join) {
    const Test is_independent = not_using(set_of(columns_of(array_join.arrays)));
    descend(take_movable(conditions_,
                         [&](const ExpressionPtr& each) { return !each->can_throw() && is_independent(each); }));
  }

  void operator()(Union& branches) {
    Definitions all_values;
    for (const Expressions& values : branches.values) {
      for (Definition& each : pair_up(branches.columns, values)) all_values.push_back(std::move(each));
    }
    const Expressions moving = take_inlinable(conditions_, all_values, not_using({}));
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      push_down(node_.inputs[i], inlined(moving, pair_up(branches.columns, branches.values[i])));
    }
  }

  void operator()(Join& join) {
    const JoinSides sides(node_);
    const bool gives_all_pairs = join.strictness == JoinStrictness::all;
    const bool is_inner = join.kind == JoinKind::inner;

    // A condition of ON may filter a side whose rows appear only when they match.
    Expressions left = join.pads_right() ? Expressions{} : take_for_side(join.conditions, sides.left);
    Expressions right = join.pads_left() ? Expressions{} : take_for_side(join.conditions, sides.right);

    // A condition on the result may filter a side that is never padded, unless the join picks among that side's rows.
    if (join.treats_left_rows_apart()) append(left, take_for_side(conditions_, sides.left));
    if (!join.pads_right() && (gives_all_pairs || !is_inner)) append(right, take_for_side(conditions_, sides.right));

    if (is_inner && gives_all_pairs) {
      const auto is_key = [&](const ExpressionPtr& condition) {
        return condition->is_call("equals") && !condition->can_throw() && sides.as_key(condition);
      };
      for (ExpressionPtr& key : take_movable(conditions_, is_key)) add_join_condition(join, sides, std::move(key));
      // Without keys the join tests pairs before it makes rows of them.
      const auto cannot_throw = [](const ExpressionPtr& condition) { return !condition->can_throw(); };
      if (join.keys.empty()) append(join.conditions, take_movable(conditions_, cannot_throw));
    }

    const Expressions for_left = across_keys(right, join, &JoinKey::right, &JoinKey::left);
    if (!join.pads_left()) append(right, across_keys(left, join, &JoinKey::left, &JoinKey::right));
    if (!join.pads_right()) append(left, for_left);
    push_down(node_.inputs[0], std::move(left));
    push_down(node_.inputs[1], std::move(right));
  }

  template <typename Barrier>
  void operator()(Barrier&) {
    descend({});
  }

 private:
  void descend(const Expressions& conditions) {
    for (NodePtr& input : node_.inputs) push_down(input, conditions);
  }

  // Below a join, a condition also sees rows that the join would have dropped.
  static Expressions take_for_side(Expressions& conditions, const ColumnSet& side) {
    return take_movable(conditions,
                        [&](const ExpressionPtr& each) { return !each->can_throw() && uses_only(each, side); });
  }

  // What the conditions on one side's keys say about the other side's.
  static Expressions across_keys(const Expressions& conditions, const Join& join, ExpressionPtr JoinKey::* from,
                                 ExpressionPtr JoinKey::* to) {
    Definitions equal;
    for (const JoinKey& key : join.keys) {
      if ((key.*from)->is_column() && (key.*to)->is_column()) equal.push_back({key.*from, key.*to});
    }
    Expressions candidates = conditions;
    return inlined(take_movable(candidates, using_only(set_of(columns_of(equal)))), equal);
  }

  Node& node_;
  Expressions& conditions_;
};

// Afterwards `node` gives only those of its rows that meet `conditions`.
void push_down(NodePtr& node, Expressions conditions) {
  if (const Filter* filter = node->as<Filter>()) {
    Expressions all = split_conjuncts(filter->condition);
    append(all, conditions);
    node = NodePtr(std::move(node->inputs[0]));
    return push_down(node, std::move(all));
  }
  std::visit(Descent(*node, conditions), node->step);
  if (!conditions.empty()) add_step(node, Filter{make_conjunction(std::move(conditions))});
}

}  // namespace

void push_down_filters(NodePtr& root) { push_down(root, {}); }

}  // namespace varve::plan
