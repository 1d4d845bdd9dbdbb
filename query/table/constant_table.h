// query/table/constant_table.h: a table of rows that are already in memory, and never change.
#pragma once

#include "query/table/chunk_table.h"

namespace varve {

class ConstantTable final : public ChunkTable {
 public:
  ConstantTable(std::string engine, const Columns& columns, std::vector<Chunk> rows)
      : ChunkTable(std::move(engine), columns), rows_(std::move(rows)) {}

 private:
  std::vector<Chunk> read(const TableScan&, const QueryContext&) const override { return rows_; }

  const std::vector<Chunk> rows_;
};

}  // namespace varve
