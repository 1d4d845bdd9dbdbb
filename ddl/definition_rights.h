// ddl/definition_rights.h: what a definition may refer to, if its author is not a server admin.
//
// A materialized view runs with the server's rights, and finds tables by name each time. So every view and Distributed
// table that it might come to use is held to its author's rights: when it is made, changed, or given another name.
//
// These throw ACCESS_DENIED, and take names that are qualified.
#pragma once

#include "query/table/tables.h"
#include "sql/ast/definition.h"

namespace varve {

// Requires that the engine has been filled in from any AS, and that apply_uuid() has not run.
void require_may_define(const ast::CreateTable& create, const QualifiedName& name, const QueryContext& context);

// The query of a view of either kind.
void require_may_save(const ast::QueryPtr& query, const QueryContext& context);

void require_may_rename(const QualifiedName& name, const QueryContext& context);

}  // namespace varve
