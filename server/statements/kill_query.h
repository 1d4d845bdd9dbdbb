// server/statements/kill_query.h: KILL QUERY.
#pragma once

#include "query/select.h"
#include "server/statements/process_list.h"
#include "sql/ast/statement.h"

namespace varve {

// Cancels the other statements that the condition picks from system.processes, and gives a row for each.
SelectResult run_kill_query(const ast::KillQuery& kill, const ProcessList& processes, const QueryContext& context);

}  // namespace varve
