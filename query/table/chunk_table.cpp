#include "query/table/chunk_table.h"

#include <algorithm>

#include "core/vector/builder.h"
#include "expr/evaluator.h"
#include "query/operators/shapes/transform.h"

namespace varve {

SourcePtr apply_scan(SourcePtr rows, const Columns& columns, const TableScan& request) {
  std::vector<size_t> positions;
  std::vector<ColumnId> layout;
  for (const WantedColumn& wanted : request.columns) {
    const auto found = std::ranges::find(columns, wanted.name, &Column::name);
    VARVE_ASSERT(found != columns.end() && !wanted.length_only);
    positions.push_back(found - columns.begin());
    layout.push_back(wanted.id);
  }
  return make_transform(std::move(rows), [positions, layout, request]() -> ChunkFunction {
    const auto filter = request.filter ? std::make_shared<RowFilter>(request.filter, layout) : nullptr;
    return [positions, filter, outputs = request.output_columns](const Chunk& all) {
      Chunk wanted{.rows = all.rows};
      for (const size_t position : positions) wanted.columns.push_back(all.columns[position]);
      const Rows selected = filter ? filter->select(wanted) : Rows();
      wanted.columns.resize(outputs);
      return filter ? wanted.take(selected) : wanted;
    };
  });
}

ChunkTable::ChunkTable(std::string engine, const Columns& columns, std::string comment)
    : definition_(define_fixed_table(std::move(engine), columns, std::move(comment))) {}

SourcePtr ChunkTable::scan(const TableScan& request, const QueryContext& context) const {
  return apply_scan(make_chunk_source(read(request, context)), definition_->all_columns(), request);
}

std::vector<Chunk> ChunkTable::to_chunks(const std::vector<std::vector<Value>>& rows) const {
  return make_chunks(definition_->all_columns(), rows);
}

std::vector<Chunk> make_chunks(const Columns& columns, const std::vector<std::vector<Value>>& rows) {
  if (rows.empty()) return {};
  Chunk chunk{.rows = rows.size()};
  for (size_t i = 0; i < columns.size(); ++i) {
    VectorBuilder builder(columns[i].type, rows.size());
    for (const std::vector<Value>& row : rows) builder.append_value(row.at(i));
    chunk.columns.push_back(builder.finish());
  }
  return {std::move(chunk)};
}

}  // namespace varve
