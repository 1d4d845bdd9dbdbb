// migrate/load/dump/file_readers.h: one data file of a dump, as vectors of the types that its table translates to.
#pragma once

#include "formats/format.h"
#include "migrate/dump/dialect.h"
#include "migrate/load/dump/dump_folder.h"
#include "migrate/mysql/schema/table.h"

namespace varve::load {

struct DumpReading {
  dump::Dialect dialect;
  const TimeZone* zone = nullptr;  // Of a TIMESTAMP in a file that names none. If it is null, such a file is refused.
};

// `table` has no generated columns; `generated` are their names, whose values a file may still have. All that these
// are given must outlive the reader. A file that differs from its checksum throws at its end, if not before.
std::unique_ptr<FormatReader> read_dump_text(FileStore& store, const DumpFile& file, const mysql::Table& table,
                                             const std::vector<std::string>& generated, const DumpReading& reading);

// Takes only its settings and execution from `request`.
std::unique_ptr<FormatReader> read_dump_parquet(FileStore& store, const DumpFile& file, const mysql::Table& table,
                                                const DumpReading& reading, const ReadRequest& request);

}  // namespace varve::load
