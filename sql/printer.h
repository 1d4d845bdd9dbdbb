// sql/printer.h: a syntax tree back to SQL text.
//
// Parsing what to_sql prints gives the same tree, whatever bytes its names and strings hold.
#pragma once

#include <string>

#include "sql/ast/fwd.h"

namespace varve {

namespace ast {
struct AlterCommand;
struct ColumnDefinition;
struct CreateTable;
struct Engine;
struct TableName;
}  // namespace ast

// multi_line is the layout of ClickHouse's SHOW CREATE.
enum class Layout { one_line, multi_line };

std::string to_sql(const ast::Statement& statement, Layout layout = Layout::one_line);  // Without an INSERT's data.
std::string to_sql(const ast::CreateTable& create, Layout layout = Layout::one_line);
std::string to_sql(const ast::Query& query, Layout layout = Layout::one_line);
std::string to_sql(const ast::Expression& expression);
std::string to_sql(const ast::Expressions& expressions);  // Between commas.
std::string to_sql(const ast::DataType& type);
std::string to_sql(const ast::TableName& name);
std::string to_sql(const ast::ColumnDefinition& column);
std::string to_sql(const ast::Engine& engine);  // "MergeTree ORDER BY id", as in system.tables.engine_full.
std::string to_sql(const ast::AlterCommand& command);

// The name of the result column that `expression` makes: its alias, or else a text such as "plus(a, 1)", in which
// an argument with an alias appears as that alias.
std::string column_name(const ast::Expression& expression);

}  // namespace varve
