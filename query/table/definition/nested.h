// query/table/definition/nested.h: `n Nested(a T, b U)` stands for the columns `n.a Array(T)` and `n.b Array(U)`, whose
// arrays have the same size in each row. As in ClickHouse, any Array columns that are named so form such a group.
#pragma once

#include <span>
#include <vector>

#include "query/table/definition/definition.h"

namespace varve {

// The columns that `written` stands for: itself, unless it is Nested.
std::vector<ast::ColumnDefinition> flatten_nested(const ast::ColumnDefinition& written);

// The commands that `command` stands for: itself, unless it adds or drops a whole group.
std::vector<ast::AlterCommand> flatten_nested(const ast::AlterCommand& command, const TableDefinition& definition);

// Gives `column` arrays of default values, of the sizes that `model` has.
ast::ExpressionPtr nested_default(const TableColumn& column, const TableColumn& model);

// The positions of each group's stored columns.
std::vector<std::vector<size_t>> nested_groups(std::span<const TableColumn> columns);

}  // namespace varve
