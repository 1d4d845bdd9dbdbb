// sql/parse/grammar.h: the rules that one file of the parser needs from another.
//
// read_x takes an x or throws. accept_x takes one only if it is next.
#pragma once

#include "sql/ast.h"
#include "sql/parse/cursor.h"

namespace varve::sql {

// One or more items between commas.
template <typename Read>
auto read_list(Cursor& in, Read read) {
  std::vector<decltype(read(in))> items;
  do {
    items.push_back(read(in));
  } while (in.accept(","));
  return items;
}

// operators.cpp
ast::ExpressionPtr read_expression(Cursor& in);  // Stops before AS.
ast::ExpressionPtr read_aliased(Cursor& in);     // expression [AS alias]
ast::ExpressionPtr read_column(Cursor& in);      // expression [[AS] alias]
bool at_bare_alias(Cursor& in, size_t ahead = 0);
std::string accept_alias(Cursor& in);  // [AS] alias; empty if there is none.

// operands.cpp
ast::ExpressionPtr read_operand(Cursor& in);
ast::Expressions read_until(Cursor& in, std::string_view closing);  // Expressions between commas, then `closing`.
std::string read_dotted_name(Cursor& in, std::string_view what);
std::vector<std::string> read_names_in_brackets(Cursor& in);
ast::ExpressionPtr make_cast(Cursor& in, ast::ExpressionPtr value, const ast::DataType& type);

// literals.cpp
ast::ExpressionPtr accept_literal(Cursor& in);
ast::ExpressionPtr read_parameter(Cursor& in);
uint64_t read_unsigned(Cursor& in);
ast::Setting read_setting(Cursor& in);
ast::Settings read_settings(Cursor& in);

// calls.cpp
ast::ExpressionPtr read_call(Cursor& in, std::string name);  // From the opening bracket on.
ast::WindowPtr read_window(Cursor& in);
ast::OrderItem read_order_item(Cursor& in);

// special_forms.cpp: CASE, INTERVAL, and the calls that have keywords among their arguments.
ast::ExpressionPtr accept_special_form(Cursor& in);

// data_types.cpp
ast::DataTypePtr read_type(Cursor& in);

// select.cpp
bool at_query(Cursor& in, size_t ahead = 0);  // Without looking past an opening bracket.
bool at_bracketed_query(Cursor& in);          // Looks past any number of them.
ast::QueryPtr read_query(Cursor& in);
ast::Select accept_with(Cursor& in);                              // A SELECT that has nothing but its WITH.
ast::QueryPtr read_query_with(Cursor& in, ast::Select head);      // The query that follows such a WITH.
ast::QueryPtr read_query_after(Cursor& in, ast::QueryPtr first);  // The set operations that follow `first`.

// from.cpp
ast::TableName read_table_name(Cursor& in);
ast::TableSource read_table_source(Cursor& in);
ast::SourcePtr read_from(Cursor& in);

// create.cpp
void read_create(Cursor& in, ast::CreateTable::Mode mode, ast::Statement& statement);
ast::ColumnDefinition read_column_definition(Cursor& in);
void read_column_properties(Cursor& in, ast::ColumnDefinition& column);  // What follows the name.
ast::IndexDefinition read_index(Cursor& in, std::string name);
ast::ConstraintDefinition read_constraint(Cursor& in);
ast::ProjectionDefinition read_projection(Cursor& in);
std::vector<ast::TtlRule> read_ttl(Cursor& in);

// alter.cpp
void read_alter(Cursor& in, ast::Statement& statement);
void read_delete(Cursor& in, ast::Statement& statement);
void read_update(Cursor& in, ast::Statement& statement);
void read_create_index(Cursor& in, ast::Statement& statement);
void read_drop_index(Cursor& in, ast::Statement& statement);
std::optional<ast::Partition> accept_partition(Cursor& in);
std::vector<ast::Assignment> read_assignments(Cursor& in);
bool accept_comma_within_command(Cursor& in);  // Leaves a comma that comes before the next command of an ALTER.

// alter_database.cpp
void read_alter_database(Cursor& in, ast::Statement& statement);  // From the name on.

// backup.cpp
void read_backup(Cursor& in, bool restore, ast::Statement& statement);
void read_undrop(Cursor& in, ast::Statement& statement);

// statements.cpp
ast::Statement read_statement(Cursor& in);
void accept_cluster(Cursor& in, ast::Statement& statement);

}  // namespace varve::sql
