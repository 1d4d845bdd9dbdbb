// query/views/stand_in.h: some rows of a table, as a table for a view's query to read in its place.
#pragma once

#include <vector>

#include "query/table/stored_table.h"

namespace varve {

// `chunks` have the stored columns of `definition`. FINAL is allowed where `table` allows it, and combines nothing.
TablePtr rows_as_table(const Table& table, DefinitionPtr definition, std::vector<Chunk> chunks);

// `parts` are read under the definition that `context` sees. They need not be committed.
TablePtr parts_as_table(const StoredTable& table, std::vector<ActivePart> parts, const QueryContext& context);

// A copy of `context` in which a query reads `stand_in` wherever it names `table`.
QueryContext with_stand_in(const QueryContext& context, TablePtr table, TablePtr stand_in);

}  // namespace varve
