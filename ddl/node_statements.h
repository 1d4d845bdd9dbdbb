// ddl/node_statements.h: DDL, with the statements that need more of a server than its tables.
#pragma once

#include "query/table/context.h"
#include "sql/ast/fwd.h"

namespace varve {

class LiveConfig;
class Node;

// As run_ddl(), and also RELOAD CONFIG, RESTORE REPLICA, DROP REPLICA and UNDROP. Blocks.
void run_ddl_on(Node& node, LiveConfig& config, const ast::Statement& statement, QueryContext& context);

}  // namespace varve
