// ddl/qualify.h: fills in the current database, so that SQL means the same wherever and whenever it runs.
#pragma once

#include "query/table/tables.h"
#include "sql/ast/statement.h"

namespace varve {

QualifiedName qualify(const ast::TableName& name, const QueryContext& context);

// Every table that the query reads, at any depth. Temporary tables and the names that a WITH defines stay as they are.
ast::QueryPtr qualify(const ast::QueryPtr& query, const QueryContext& context);

// For a query that is qualified already, as a view's is. `rename` gives the new name of a table, or else its own.
using TableRenamer = std::function<QualifiedName(const QualifiedName&)>;
ast::QueryPtr rename_tables_in(ast::QueryPtr query, const TableRenamer& rename, const QueryContext& context);

// What a query names, at any depth, without looking into views.
struct QuerySources {
  std::vector<ast::TableName> tables;
  std::vector<std::string> functions;  // Table functions, and views with parameters.
};

QuerySources sources_of(ast::QueryPtr query, const QueryContext& context);

// The tables that a statement of DDL acts on or copies.
ast::Statement qualify(ast::Statement statement, const QueryContext& context);

}  // namespace varve
