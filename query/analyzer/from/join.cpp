// JOIN with ON, with USING, or with neither.
#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "expr/evaluator.h"
#include "expr/functions/arrays/members.h"
#include "query/analyzer/clauses/pipeline.h"
#include "query/analyzer/from/from.h"
#include "query/plan/columns.h"
#include "query/plan/join_condition.h"
#include "query/plan/row_numbers.h"
#include "query/table/context.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

JoinKind join_kind(const ast::Join& join) {
  switch (join.kind) {
    case ast::JoinKind::left: return JoinKind::left;
    case ast::JoinKind::right: return JoinKind::right;
    case ast::JoinKind::full: return JoinKind::full;
    default: return JoinKind::inner;
  }
}

JoinStrictness join_strictness(const ast::Join& join) {
  switch (join.strictness) {
    case ast::JoinStrictness::any: return JoinStrictness::any;
    case ast::JoinStrictness::semi: return JoinStrictness::semi;
    case ast::JoinStrictness::anti: return JoinStrictness::anti;
    case ast::JoinStrictness::asof: return JoinStrictness::asof;
    default: return JoinStrictness::all;
  }
}

plan::Join make_step(const ast::Join& join) {
  plan::Join step{join_kind(join), join_strictness(join)};
  const bool is_one_sided = step.strictness == JoinStrictness::semi || step.strictness == JoinStrictness::anti;
  if (is_one_sided && step.kind == JoinKind::inner) step.kind = JoinKind::left;
  if (step.strictness == JoinStrictness::asof && step.pads_left()) refuse("RIGHT or FULL ASOF JOIN");
  if (step.strictness != JoinStrictness::all && step.kind == JoinKind::full) refuse("FULL ANY, SEMI or ANTI JOIN");
  return step;
}

// The positions of one USING column in the two inputs.
struct SharedColumn {
  size_t left = 0;
  size_t right = 0;
  bool has_one_name = true;  // USING (a AS b) merges the two under the name a, and leaves b as it is.
};

size_t find_shared(const SourceColumns& side, const ast::Identifier& name, std::string_view which) {
  for (const SourceColumns::Match& match : side.find(name.parts)) {
    if (match.rest.empty()) return match.column - side.columns().data();
  }
  throw Error(ErrorCode::UNKNOWN_IDENTIFIER, "USING names {}, but the {} side of the join has no such column.",
              backquote(name.full_name()), which);
}

// Each is an identifier, whose alias is the name on the right side if that differs.
ast::Expressions shared_names(const ast::Join& join, const SourceColumns& left, const SourceColumns& right) {
  ast::Expressions names = join.using_columns;
  for (const ast::ExpressionPtr& node : names) {
    if (node->as<ast::Identifier>()) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS, "USING takes the names of columns, but it has {}. Use ON.", to_sql(*node));
  }
  for (const SourceColumn& column : left.columns()) {
    if (!join.natural || !column.in_asterisk || column.needs_qualifier) continue;
    if (!right.find({&column.name, 1}).empty()) names.push_back(ast::make_identifier(column.name));
  }
  return names;
}

// Finds the USING columns, and converts each pair to one type.
std::vector<SharedColumn> unify_shared(const ast::Join& join, Input& left, Input& right) {
  if (join.using_columns.empty() && !join.natural) return {};
  const SourceColumns left_names = left.names();
  const SourceColumns right_names = right.names();
  std::vector<SharedColumn> shared;
  for (const ast::ExpressionPtr& node : shared_names(join, left_names, right_names)) {
    const ast::Identifier& name = *node->as<ast::Identifier>();
    const ast::Identifier right_name = node->alias.empty() ? name : ast::Identifier{{node->alias}};
    const SharedColumn column{find_shared(left_names, name, "left"), find_shared(right_names, right_name, "right"),
                              name.parts == right_name.parts};
    ExpressionPtr& left_value = left.columns[column.left].value;
    ExpressionPtr& right_value = right.columns[column.right].value;
    const Type type = common_type(left_value->type(), right_value->type());
    left_value = make_cast(left_value, type);
    right_value = make_cast(right_value, type);
    shared.push_back(column);
  }
  return shared;
}

// Even a constant must be a column of a side that is padded.
void prepare_side(Input& side, bool is_padded, Scope& scope) {
  const bool pads_with_nulls = is_padded && scope.context().settings.join_use_nulls;
  for (SourceColumn& column : side.columns) {
    const Type& type = column.value->type();
    if (pads_with_nulls && type.can_be_nullable()) column.value = make_cast(column.value, type.nullable());
  }
  materialize_columns(side, scope);
}

// The value that the bare name of a USING column has: that of the side that is present.
ExpressionPtr merged_value(const plan::Join& step, const plan::JoinKey& key, const ExpressionPtr& has_left) {
  if (step.kind == JoinKind::full) return make_cast(make_call("if", {has_left, key.left, key.right}), key.left->type());
  return step.kind == JoinKind::right ? key.right : key.left;
}

Input concatenate_columns(Input& left, Input& right) {
  Input joined{.tables = std::move(left.tables), .columns = std::move(left.columns)};
  for (SourceColumn& column : right.columns) {
    column.table = joined.tables.size();
    joined.columns.push_back(std::move(column));
  }
  joined.tables.push_back(std::move(right.tables[0]));
  return joined;
}

Input join_using(plan::Join step, const std::vector<SharedColumn>& shared, Input left, Input right, Scope& scope) {
  ExpressionPtr has_left;
  if (step.kind == JoinKind::full) {
    const plan::Definition marker = scope.analysis().columns.define(make_literal(1U));
    plan::add_step(left.plan, plan::Compute{{marker}});
    has_left = marker.column;
  }

  std::vector<SourceColumn> merged;
  for (const SharedColumn& column : shared) {
    SourceColumn& left_column = left.columns[column.left];
    SourceColumn& right_column = right.columns[column.right];
    const plan::JoinKey key{left_column.value, right_column.value};
    const Type type = common_type(key.left->type(), key.right->type());
    step.keys.push_back({make_cast(key.left, type), make_cast(key.right, type)});
    if (!left_column.needs_qualifier)
      merged.push_back({left_column.name, merged_value(step, key, has_left), SourceColumn::kNoTable});
    left_column.needs_qualifier = true;
    right_column.needs_qualifier = column.has_one_name;
  }
  if (step.strictness == JoinStrictness::asof) {
    step.closest = {step.keys.back()};
    step.keys.pop_back();
  }

  Input joined = concatenate_columns(left, right);
  joined.columns.insert(joined.columns.begin(), merged.begin(), merged.end());
  joined.plan = plan::make_node(std::move(step), std::move(left.plan), std::move(right.plan));
  materialize_columns(joined, scope);
  return joined;
}

void take_closest_key(plan::Join& step, const plan::JoinSides& sides) {
  std::erase_if(step.conditions, [&](const ExpressionPtr& condition) {
    if (step.closest) return false;
    step.closest = sides.as_inequality(condition);
    return step.closest.has_value();
  });
  const auto is_inequality = [&](const ExpressionPtr& condition) { return sides.as_inequality(condition).has_value(); };
  if (step.closest && std::none_of(step.conditions.begin(), step.conditions.end(), is_inequality)) return;
  throw Error(ErrorCode::INVALID_JOIN_ON_EXPRESSION,
              "ASOF JOIN needs exactly one of <, <=, > and >= between its two sides in ON.");
}

void mark_equal_names(const plan::Join& step, std::vector<SourceColumn>& columns) {
  for (const plan::JoinKey& key : step.keys) {
    for (SourceColumn& column : columns) {
      column.yields |= column.value == key.right && key.left->is_column() && key.left->name() == column.name;
    }
  }
}

// In ON, NULLs inside tuples match, so (l.a, l.b) = (r.a, r.b) is l.a <=> r.a AND l.b <=> r.b.
Expressions bind_conjuncts(const ast::ExpressionPtr& node, const plan::JoinSides& sides, Scope& scope) {
  Expressions conjuncts;
  if (const ast::Function* all = node->as_call("and")) {
    for (const ast::ExpressionPtr& argument : all->arguments) {
      for (ExpressionPtr& each : bind_conjuncts(argument, sides, scope)) conjuncts.push_back(std::move(each));
    }
    return conjuncts;
  }
  const ast::Function* equality = node->as_call("equals");
  if (!equality || !equality->arguments[0]->as_call("tuple") || !equality->arguments[1]->as_call("tuple"))
    return split_conjuncts(scope.bind(node));
  const Expressions left = fields_of(scope.bind(equality->arguments[0]));
  const Expressions right = fields_of(scope.bind(equality->arguments[1]));
  for (size_t i = 0; i < left.size(); ++i) {
    if (!sides.as_key(left[i], right[i])) return split_conjuncts(scope.bind(node));
    conjuncts.push_back(make_call("isNotDistinctFrom", {left[i], right[i]}));
  }
  return conjuncts;
}

void bind_on(const ast::ExpressionPtr& on, Input& joined, Scope& scope) {
  scope.set_columns(joined.names());
  const ExpressionPtr condition = scope.bind(on);
  require_condition(*condition);
  scope.deferred().require_none_in(condition, "ON", ErrorCode::INVALID_JOIN_ON_EXPRESSION);

  plan::Join& step = *joined.plan->as<plan::Join>();
  const plan::JoinSides sides(*joined.plan);
  for (ExpressionPtr& conjunct : bind_conjuncts(on, sides, scope))
    plan::add_join_condition(step, sides, std::move(conjunct));
  if (step.strictness == JoinStrictness::asof) take_closest_key(step, sides);
  if (step.kind == JoinKind::inner) mark_equal_names(step, joined.columns);
}

}  // namespace

Input analyze_join(const ast::Join& join, Input left, Input right, Scope& scope) {
  plan::Join step = make_step(join);
  const std::vector<SharedColumn> shared = unify_shared(join, left, right);
  prepare_side(left, step.pads_left(), scope);
  prepare_side(right, step.pads_right(), scope);
  if (!shared.empty()) return join_using(std::move(step), shared, std::move(left), std::move(right), scope);

  if (join.kind == ast::JoinKind::paste) {
    plan::ColumnMaker& columns = scope.analysis().columns;
    step.keys.push_back({plan::number_rows(left.plan, columns), plan::number_rows(right.plan, columns)});
  }
  Input joined = concatenate_columns(left, right);
  joined.plan = plan::make_node(std::move(step), std::move(left.plan), std::move(right.plan));
  bind_on(join.on ? join.on : ast::make_literal(1U), joined, scope);
  return joined;
}

}  // namespace varve::analyzer
