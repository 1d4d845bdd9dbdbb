// query/table/definition/column_rules.h: what CREATE, ALTER and INSERT all need to know about columns and their
// defaults.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "expr/expression.h"
#include "query/table/definition/definition.h"

namespace varve {

// The names that `expression` may mean as columns. None if it is null.
std::set<std::string> names_used(const ast::ExpressionPtr& expression);

// `expression`, which may be null, reading the column `to` wherever it read `from`.
ast::ExpressionPtr rename_in(const ast::ExpressionPtr& expression, const std::string& from, const std::string& to);

// The positions of all `columns`, each after those that its default reads. Throws CYCLIC_ALIASES.
std::vector<size_t> order_by_dependency(std::span<const TableColumn> columns);

// A column's default, or else its type's, converted as an inserted value is. It reads positions in `columns`.
ExpressionPtr bind_default(const TableColumn& column, const Columns& columns, const FunctionContext& context);

// A column without an id. If it was written without a type it has the type Nothing, for check_columns() to fill in.
TableColumn declare_column(const ast::ColumnDefinition& written);

// Gives each column that lacks a type the one of its default, and throws unless the table's invariants then hold.
void check_columns(TableDefinition& definition, const FunctionContext& context);

}  // namespace varve
