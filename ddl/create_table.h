// ddl/create_table.h: CREATE TABLE and CREATE VIEW, with what AS makes them take from a table or a query.
//
// CREATE ... AS SELECT fills a table under a passing name and then renames it, so the table appears with all its rows
// or not at all, and one that it replaces stays until then.
#pragma once

#include "query/table/context.h"
#include "sql/ast/definition.h"

namespace varve {

void create_table(ast::CreateTable create, QueryContext& context);

// Throws for the passing names, since a table that has one is dropped when the server starts.
void check_new_table_name(std::string_view name);

// Whether the statement runs its SELECT to fill the table.
bool inserts_rows(const ast::CreateTable& create);

bool is_replicated(const ast::Engine& engine);

}  // namespace varve
