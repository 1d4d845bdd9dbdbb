// ddl/undrop/undrop.h: UNDROP TABLE.
//
// One record puts the table back in the journal exactly as its DROP found it, with the same id. So a replica comes back
// as one that was away: it registers again, and if all had left, the table is restored in ZooKeeper as it would be by
// SYSTEM RESTORE REPLICA.
#pragma once

#include "query/table/context.h"
#include "sql/ast/statement.h"

namespace varve {

class Node;

void undrop_table(const ast::Undrop& undrop, Node& node, const QueryContext& context);

}  // namespace varve
