// ddl/execute.h: runs the statements that define, change and maintain databases and tables, on this node.
#pragma once

#include "query/table/context.h"
#include "sql/ast/fwd.h"

namespace varve {

// CREATE, ALTER, DROP, TRUNCATE, RENAME, EXCHANGE, OPTIMIZE, SYSTEM and their kin. All of them count as writes.
bool is_ddl(const ast::Statement& statement);

// Refuses what can be seen to be wrong, or not implemented, without looking at any table.
void check_ddl(const ast::Statement& statement, const FunctionContext& functions);

// The table whose rows or schema an ALTER, a TRUNCATE or an OPTIMIZE changes. Null for other statements, or if the
// table is missing. For a materialized view that is mostly its target.
TablePtr table_changed_by(const ast::Statement& statement, const QueryContext& context);

// Takes no notice of ON CLUSTER. The caller has already applied Statement::settings to the context.
void run_ddl(const ast::Statement& statement, QueryContext& context);

// Drops temporary tables and what a crash left of a CREATE, and attaches what was not detached PERMANENTLY. Call it
// once, before any statement runs.
void tidy_tables_at_start(QueryContext& context);

}  // namespace varve
