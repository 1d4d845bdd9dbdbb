// server/watch/query_log_columns.h: the columns of system.query_log, with ClickHouse's names and types.
#pragma once

#include <span>
#include <string_view>

#include "core/types/value.h"
#include "server/watch/query_log_row.h"

namespace varve {

struct QueryLogColumn {
  std::string_view name;
  std::string_view type;
  Value (*read)(const QueryLogRow& row);
};

std::span<const QueryLogColumn> query_log_columns();

}  // namespace varve
