// query/table/definition/clauses.h: the INDEX, TTL, SETTINGS and CODEC clauses of a definition, as text. The engine
// binds them.
#pragma once

#include "query/table/definition/definition.h"

namespace varve {

// Applies a command that changes INDEX, TTL or SETTINGS. Returns false if it is of another kind.
bool alter_clause(TableDefinition& definition, const ast::AlterCommand& command);

// Makes the indexes and every TTL read the column `to` wherever they read `from`.
void rename_in_clauses(TableDefinition& definition, const std::string& from, const std::string& to);

// Spells out the codecs' default arguments, as ClickHouse shows them. Throws if the engine takes no such clauses.
void complete_clauses(TableDefinition& definition);

// Throws BAD_ARGUMENTS, with a suggestion.
const ast::IndexDefinition& require_index(const TableDefinition& definition, const std::string& name);

}  // namespace varve
