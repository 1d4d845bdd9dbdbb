// ddl/views/change_view.h: ALTER and DROP of a materialized view itself.
#pragma once

#include <span>
#include <vector>

#include "query/table/tables.h"

namespace varve {

// False for the commands that go to the view's target, such as DELETE and DROP PARTITION.
bool alters_view_itself(std::span<const ast::AlterCommand> commands);

// MODIFY QUERY or MODIFY COMMENT.
void alter_materialized_view(const ast::Alter& alter, const QueryContext& context);

// Call it before `dropped` are dropped. For the materialized views among them it ends their listings, and keeps the
// INSERTs into their sources from committing for as long as the result lives.
std::vector<ViewGate::Guard> retire_views(const std::vector<QualifiedName>& dropped, const QueryContext& context);

}  // namespace varve
