// server/system/definitions.h: pieces of definitions, as both the system tables and SHOW and DESCRIBE give them.
#pragma once

#include <string>
#include <string_view>

#include "query/table/tables.h"

namespace varve {

// Requires the database to exist.
ast::CreateDatabase database_definition(const TablesSnapshot& snapshot, const std::string& name);

// A table that failed to load is still listed, with no engine, no columns, and the reason as its comment.
DefinitionPtr definition_or_empty(const Table& table, const QueryContext& context);

// As SHOW CREATE gives it: a materialized view shows the engine of its inner table.
ast::CreateTable create_statement(const TableDefinition& definition, const ast::TableName& name,
                                  const QueryContext& context);

std::string_view default_kind_name(ast::DefaultKind kind);
std::string sql_or_empty(const ast::ExpressionPtr& expression);

}  // namespace varve
