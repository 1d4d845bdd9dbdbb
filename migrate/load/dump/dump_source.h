// migrate/load/dump/dump_source.h: one table of a dump as a source, which sums up the rows that it gives.
#pragma once

#include "migrate/load/dump/file_readers.h"
#include "migrate/load/options.h"
#include "migrate/load/source.h"
#include "migrate/tool/row_hash.h"
#include "sql/ast/definition.h"

namespace varve::load {

class DumpSource final : public Source {
 public:
  // All must outlive it. Without a schema file, only Parquet can be read.
  DumpSource(FileStore& store, const DumpedTable& table, const DumpReading& reading, const Settings& settings);

  const std::vector<Input>& inputs() const override { return inputs_; }
  Columns stored_columns() const override { return columns_; }
  Columns partition_columns() const override { return {}; }

  const std::optional<mysql::Table>& schema() const { return schema_; }  // With its generated columns.
  const std::vector<std::string>& generated_columns() const { return generated_; }
  ast::CreateTable plain_definition() const;

  // Of its rows in the types of the table's `columns`, over those that the dump has. Reads each file that no reader has
  // taken to its end.
  Checksum checksum(const Columns& columns, size_t threads);
  std::vector<size_t> positions_in(const Columns& columns) const;  // Throws if one of its own is not there.

 private:
  class Reader;

  FileStore& store_;
  const DumpedTable& table_;
  const DumpReading& reading_;
  const Settings& settings_;
  std::optional<mysql::Table> schema_;
  mysql::Table stored_schema_;
  std::vector<std::string> generated_;
  Columns columns_;
  std::vector<Input> inputs_;
  std::vector<std::optional<Checksum>> checksums_;  // Each is written by the one reader of its file.
};

}  // namespace varve::load
