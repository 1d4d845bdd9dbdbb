#include "query/table/definition/constraints.h"

#include <algorithm>

#include "core/text/strings.h"
#include "expr/binder.h"
#include "expr/evaluator.h"
#include "query/table/definition/column_rules.h"

namespace varve {

using Constraint = ast::ConstraintDefinition;

ExpressionPtr bind_constraint(const Constraint& constraint, const Columns& columns, const FunctionContext& context) {
  try {
    ExpressionPtr condition = bind_to_columns(constraint.condition, columns, context);
    require_condition(*condition);
    return condition;
  } catch (Error& error) {
    error.add_place("Constraint " + backquote_if_needed(constraint.name));
    throw;
  }
}

void check_constraints(const TableDefinition& definition, const FunctionContext& context) {
  const Columns columns = definition.all_columns();
  std::set<std::string_view> names;
  for (const Constraint& constraint : definition.constraints) {
    if (!names.insert(constraint.name).second) {
      throw Error(ErrorCode::ILLEGAL_COLUMN, "The table already has a constraint {}.",
                  backquote_if_needed(constraint.name));
    }
    bind_constraint(constraint, columns, context);
  }
}

void add_constraint(TableDefinition& definition, const ast::AlterCommand& command, const FunctionContext& context) {
  const bool exists = std::ranges::count(definition.constraints, command.constraint.name, &Constraint::name) > 0;
  if (exists && command.if_exists) return;
  definition.constraints.push_back(command.constraint);
  check_constraints(definition, context);
}

void drop_constraint(TableDefinition& definition, const ast::AlterCommand& command) {
  const auto is_named = [&](const Constraint& constraint) { return constraint.name == command.name; };
  if (std::erase_if(definition.constraints, is_named) > 0 || command.if_exists) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The table has no constraint {}.", backquote_if_needed(command.name));
}

void require_outside_constraints(const TableDefinition& definition, const std::string& column) {
  for (const Constraint& constraint : definition.constraints) {
    if (!names_used(constraint.condition).contains(column)) continue;
    throw Error(ErrorCode::ALTER_OF_COLUMN_IS_FORBIDDEN,
                "Column {} cannot be dropped, because constraint {} reads it. Drop the constraint first.",
                backquote_if_needed(column), backquote_if_needed(constraint.name));
  }
}

}  // namespace varve
