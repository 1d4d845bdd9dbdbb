// query/table/chunk_table.h: the easy way to a read-only table, such as a system table: give all its rows.
#pragma once

#include <string>
#include <vector>

#include "query/table/table.h"

namespace varve {

// Makes `rows`, which have `columns`, answer `request`: applies the filter and picks the wanted columns.
SourcePtr apply_scan(SourcePtr rows, const Columns& columns, const TableScan& request);

// `rows` have a value for each column, in its stored form.
std::vector<Chunk> make_chunks(const Columns& columns, const std::vector<std::vector<Value>>& rows);

class ChunkTable : public Table {
 public:
  ChunkTable(std::string engine, const Columns& columns, std::string comment = {});

  DefinitionPtr definition(const QueryContext& /*context*/) const final { return definition_; }
  SourcePtr scan(const TableScan& request, const QueryContext& context) const final;

 protected:
  // Chunks with all the columns. The filter is applied afterwards, so `request` serves only to save work.
  virtual std::vector<Chunk> read(const TableScan& request, const QueryContext& context) const = 0;

  // For read(): rows that have a value for each column, in its stored form.
  std::vector<Chunk> to_chunks(const std::vector<std::vector<Value>>& rows) const;

 private:
  const DefinitionPtr definition_;
};

}  // namespace varve
