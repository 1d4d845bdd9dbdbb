// ddl/create_table.h: CREATE TABLE, TEMPORARY TABLE and VIEW, with what AS makes them take from a table or a query.
//
// CREATE ... AS SELECT fills a table under a passing name and then renames it, so the table appears with all its rows
// or not at all, and one that it replaces stays until then.
#pragma once

#include "query/table/tables.h"

namespace varve {

void create_table(ast::CreateTable create, QueryContext& context);

// Throws for a name that the server reserves, or that a detached table has.
void check_new_table_name(const QualifiedName& name, const QueryContext& context);
bool is_free_table_name(const QualifiedName& name, const QueryContext& context);

void take_columns(ast::CreateTable& create, const Columns& columns);

// For the steps of a statement other than the one that commits it. It has a new snapshot.
QueryContext side_context(const QueryContext& context);

// Never throws, since it follows a failure that matters more, or a commit that stands. A replicated table, whose DROP
// needs the coordinator, is only hidden, and is then among the discarded_replicas() that the Healer drops.
void discard_table(const QualifiedName& name, const QueryContext& context);
std::vector<QualifiedName> discarded_replicas(const TablesSnapshot& snapshot);

// Whether the statement runs its SELECT to fill the table.
bool inserts_rows(const ast::CreateTable& create);

bool is_replicated(const ast::Engine& engine);

// A table keeps no UUID: it only fills {uuid} in the path of the replicated table `name`. ON CLUSTER supplies one.
void apply_uuid(ast::CreateTable& create, const QualifiedName& name, const QueryContext& context);

}  // namespace varve
