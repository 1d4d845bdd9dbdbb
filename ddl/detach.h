// ddl/detach.h: DETACH and ATTACH of tables and views.
//
// A detached table only has a hidden name. It keeps its rows, and a replica goes on following its log.
#pragma once

#include "query/table/tables.h"

namespace varve {

void detach_tables(const ast::Drop& detach, const QueryContext& context);
void attach_tables(const ast::Drop& attach, const QueryContext& context);

// Throws TABLE_ALREADY_EXISTS if a detached table has that name.
void require_not_detached(const QualifiedName& name, const QueryContext& context);
bool is_detached(const QualifiedName& name, const QueryContext& context);

// As the server starts: attaches those that were not detached PERMANENTLY.
void attach_after_restart(const QueryContext& context);

// Its name in the catalog, or its own if it is detached only until then.
std::string name_after_restart(const TableState& table, const Catalog& catalog);

}  // namespace varve
