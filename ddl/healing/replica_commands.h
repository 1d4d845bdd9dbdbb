// ddl/healing/replica_commands.h: SYSTEM RESTORE REPLICA and SYSTEM DROP REPLICA, which work on the coordinator.
#pragma once

#include "query/table/context.h"
#include "sql/ast/statement.h"

namespace varve {

class Node;

// As run_ddl(), with those two statements too. Blocks.
void run_ddl_on(Node& node, const ast::Statement& statement, QueryContext& context);

}  // namespace varve
