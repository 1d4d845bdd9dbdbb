// replication/engine/shared_definition.h: the part of a table's definition that all its replicas share.
//
// That is all of it but the engine's first two arguments, the path and the replica's name. Pure.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "query/table/definition/definition.h"

namespace varve {

struct QualifiedName;

struct ReplicaAddress {
  std::string root;
  std::string name;
};

// Reads the path and the name, with their macros expanded. In `definition` it writes the default ones if there are
// none, and fixes {database} and {table}, so that a RENAME does not change what it says.
ReplicaAddress resolve_replica_address(TableDefinition& definition, const QualifiedName& table,
                                       const std::map<std::string, std::string>& macros);

// Fixes those macros of a replicated engine before the table is made, perhaps under another name. So also {uuid},
// unless `uuid` is empty.
void fix_table_macros(ast::Engine& engine, const QualifiedName& table, const std::string& uuid = {});

std::string to_shared_text(TableDefinition definition);

// The shared definition, with the path and the name that `local` has.
TableDefinition to_local_definition(std::string_view shared_text, const TableDefinition& local);

// Throws METADATA_MISMATCH for another engine or other keys, and INCOMPATIBLE_COLUMNS for other columns.
void require_same_table(std::string_view own_shared_text, std::string_view existing_text, std::string_view root);

}  // namespace varve
