// server/statements/repair.h: CHECK TABLE and SYSTEM RESTORE TABLES.
#pragma once

#include "query/select.h"
#include "sql/ast/statement.h"

namespace varve {

SelectResult run_check(const ast::Check& check, const QueryContext& context);
SelectResult run_restore_tables(const ast::System& system, QueryContext& context);

}  // namespace varve
