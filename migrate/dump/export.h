// migrate/dump/export.h: writes the chosen tables of a MySQL server, as they were at one moment.
//
// The global read lock is held while each connection begins its snapshot and the position and the schemas are read.
// Only tables without transactions, such as MyISAM's, are also written under it.
#pragma once

#include "migrate/dump/output_folder.h"
#include "migrate/dump/row_writer.h"
#include "migrate/tool/mysql_sessions.h"

namespace varve::dump {

struct ExportOptions {
  Spelling spelling;
  uint64_t chunk_rows = 0;  // Zero for one query a table.
  uint64_t file_bytes = 0;  // Zero for one file a query.
  std::string where;
  bool takes_lock = true;
  bool writes_schemas = true;
  bool writes_rows = true;
};

struct Exported {
  size_t tables = 0;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::optional<mysql::Position> position;
};

Exported export_tables(MySqlSessions& sessions, const TableChoice& choice, const ExportOptions& options,
                       OutputFolder& folder);

}  // namespace varve::dump
