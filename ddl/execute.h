// ddl/execute.h: runs the statements that define, change and maintain databases and tables, on this node.
#pragma once

#include "query/table/context.h"
#include "sql/ast/fwd.h"

namespace varve {

// CREATE, ALTER, DROP, TRUNCATE, RENAME, EXCHANGE, OPTIMIZE, SYSTEM and their kin. All of them count as writes.
bool is_ddl(const ast::Statement& statement);

// Refuses what can be seen to be wrong, or not implemented, without looking at any table.
void check_ddl(const ast::Statement& statement, const FunctionContext& functions);

// Takes no notice of ON CLUSTER. The caller has already applied Statement::settings to the context.
void run_ddl(const ast::Statement& statement, QueryContext& context);

// Drops what a crash left of CREATE ... AS SELECT. Call it once, before any statement runs.
void drop_unfinished_tables(QueryContext& context);

}  // namespace varve
