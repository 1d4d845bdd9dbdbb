// server/statements/inspect.h: SHOW, DESCRIBE and EXISTS.
#pragma once

#include "query/select.h"
#include "sql/ast/statement.h"

namespace varve {

SelectResult result_of(const Columns& columns, const std::vector<std::vector<Value>>& rows);

SelectResult run_show(const ast::Show& show, const QueryContext& context);
SelectResult run_show_create(const ast::ShowCreate& show, const QueryContext& context);
SelectResult run_exists(const ast::Exists& exists, const QueryContext& context);
SelectResult run_describe(const ast::Describe& describe, const QueryContext& context);

}  // namespace varve
