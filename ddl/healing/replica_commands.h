// ddl/healing/replica_commands.h: SYSTEM RESTORE REPLICA and SYSTEM DROP REPLICA, which work on the coordinator.
#pragma once

#include "query/table/context.h"
#include "sql/ast/statement.h"

namespace varve {

class Node;

// Runs one of those two. Blocks.
void run_replica_command(Node& node, const ast::System& system, const QueryContext& context);

}  // namespace varve
