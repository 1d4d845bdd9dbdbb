// server/statements/external_table.h: rows that come with a query, which reads them as a table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/types/type.h"

namespace varve {

struct QueryContext;

struct ExternalTable {
  std::string name;
  Columns columns;
  std::string format;
  std::string_view data;
};

// "UInt8, String" as the columns _1 and _2.
Columns parse_column_types(std::string_view text);

// Reads their rows into context.external_tables.
void attach_external_tables(const std::vector<ExternalTable>& tables, QueryContext& context);

}  // namespace varve
