// backup/memory_rows.h: the rows of a Memory table, which has no part files, as the bytes of one file.
//
// Each chunk is its number of rows, and then the values of one stored column after another, as in RowBinary.
#pragma once

#include <string_view>
#include <vector>

#include "core/io/stream.h"
#include "query/table/table.h"

namespace varve::backup {

bool keeps_rows_in_memory(const TableDefinition& definition);

// The rows that it has now. Later writes do not change them.
SourcePtr scan_stored_columns(const Table& table, const QueryContext& context);

void write_rows(Source& rows, OutputStream& output, const Execution& execution);
std::vector<Chunk> read_rows(std::string_view bytes, const Columns& columns, const Execution& execution);

}  // namespace varve::backup
