// query/engines/followed_rows.h: what is special about a MergeTree table that follows a source.
#pragma once

#include <optional>
#include <span>

#include "query/table/definition/definition.h"
#include "storage/catalog/snapshot.h"
#include "storage/part/table_schema.h"

namespace varve {

// Throws NOT_IMPLEMENTED for a followed table.
void require_not_followed(const TableDefinition& definition);

// Whether any row of a followed table's `parts` stands for a deletion.
bool has_deletions(std::span<const ActivePart> parts, const TableSchema& schema);

// The position of _sign, if a merge of `inputs` may leave deletions out because no other part can have an older row.
std::optional<size_t> sign_to_purge(const TableDefinition& definition, const TableSchema& schema,
                                    const TableState& state, std::span<const ActivePart> inputs);

}  // namespace varve
