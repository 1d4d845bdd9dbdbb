#include "backup/memory_rows.h"

#include "core/vector/binary.h"

namespace varve::backup {

bool keeps_rows_in_memory(const TableDefinition& definition) { return definition.engine.name == "Memory"; }

SourcePtr scan_stored_columns(const Table& table, const QueryContext& context) {
  TableScan request;
  for (const Column& column : table.definition(context)->stored_columns()) {
    request.columns.push_back({static_cast<ColumnId>(request.output_columns++), column.name});
  }
  return table.scan(request, context);
}

void write_rows(Source& rows, OutputStream& output, const Execution& execution) {
  OrderedReader reader(rows, execution);
  while (const std::optional<Chunk> chunk = reader.next()) {
    std::string bytes;
    ByteWriter out(bytes);
    out.varint(chunk->rows);
    for (const Vector& column : chunk->columns) {
      for (size_t row = 0; row < chunk->rows; ++row) write_binary(column, row, out);
    }
    output.write(bytes);
  }
}

std::vector<Chunk> read_rows(std::string_view bytes, const Columns& columns, const Execution& execution) {
  std::vector<Chunk> chunks;
  for (ByteReader in(bytes); !in.at_end();) {
    execution.check();
    Chunk& chunk = chunks.emplace_back(Chunk{.rows = in.count()});
    for (const Column& column : columns) {
      VectorBuilder values(column.type, chunk.rows);
      for (size_t row = 0; row < chunk.rows; ++row) read_binary(in, values);
      chunk.columns.push_back(values.finish());
    }
  }
  return chunks;
}

}  // namespace varve::backup
