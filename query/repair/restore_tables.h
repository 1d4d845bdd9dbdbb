// query/repair/restore_tables.h: SYSTEM RESTORE TABLES, which gives strays back to tables that are not replicated.
//
// After a lost journal each table gets its own parts. Parts of a table that nobody knows, then or at any other time, go
// to a new table in the database `recovered`. All the parts appear in one commit, and no file is deleted.
#pragma once

#include <string>
#include <vector>

#include "query/table/tables.h"

namespace varve {

struct RestoredTable {
  QualifiedName name;  // Empty in a note about files that no table got.
  uint64_t parts = 0;
  uint64_t rows = 0;
  std::string note;
};

std::vector<RestoredTable> restore_tables(QueryContext& context);

}  // namespace varve
