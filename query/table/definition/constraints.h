// query/table/definition/constraints.h: the conditions that every inserted row must meet. Rows that are already stored
// are not checked, and ASSUME is never checked.
#pragma once

#include "expr/expression.h"
#include "query/table/definition/definition.h"

namespace varve {

// It reads positions in `columns`.
ExpressionPtr bind_constraint(const ast::ConstraintDefinition& constraint, const Columns& columns,
                              const FunctionContext& context);

// Throws unless they have different names, and each is a condition over the table's columns.
void check_constraints(const TableDefinition& definition, const FunctionContext& context);

// ALTER TABLE ... ADD CONSTRAINT and DROP CONSTRAINT.
void add_constraint(TableDefinition& definition, const ast::AlterCommand& command, const FunctionContext& context);
void drop_constraint(TableDefinition& definition, const ast::AlterCommand& command);

void require_outside_constraints(const TableDefinition& definition, const std::string& column);

}  // namespace varve
