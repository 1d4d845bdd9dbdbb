// query/access/table_access.h: which tables, rows of system tables and table functions a user's rights reach.
//
// Closed by default: a system table or a table function that table_access.cpp does not list is for server admins.
#pragma once

#include <string_view>

#include "config/right.h"
#include "query/table/context.h"

namespace varve {

// Throws ACCESS_DENIED unless the user may read the table of that name, whether or not there is one.
void require_readable(const QueryContext& context, const ast::TableName& name);

// For the table's rows, so for a materialized view it also asks that right on the target. Expects no temporary table.
void require_table(const QueryContext& context, Right right, const ast::TableName& name);

// `table` itself, or for a system table one that has only the rows that the user may see.
TablePtr visible_part(TablePtr table, const ast::TableName& name, const QueryContext& context);

void require_table_function(const QueryContext& context, std::string_view name);

// Whether it gives all users the same rows.
bool is_public_system_table(std::string_view name);
bool is_public_table_function(std::string_view name);

}  // namespace varve
