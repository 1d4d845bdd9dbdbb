// query/engines/merge_tree_summaries.h: binds the INDEX and TTL clauses of a MergeTree table to what its parts store.
#pragma once

#include "query/table/definition/definition.h"
#include "storage/part/table_schema.h"

namespace varve {

// Both add to `schema`, which has its columns, keys and policy. `stored` are its columns as expressions see them.
void bind_indexes(const TableDefinition& definition, const Columns& stored, TableSchema& schema);
void bind_ttl(const TableDefinition& definition, const Columns& stored, TableSchema& schema);

}  // namespace varve
