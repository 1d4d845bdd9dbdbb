// migrate/follow/status.h: what users learn about a follower: the rows of its system table, and when it has caught up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "migrate/follow/ledger.h"
#include "migrate/follow/options.h"

namespace varve::follow {

// A row of system.followed_tables.
struct TableStatus {
  std::string database;
  std::string table;
  std::string state;
  std::string position;
  std::optional<int64_t> lag_seconds;
  uint64_t copied_rows = 0;
  std::string last_error;
};

std::vector<TableStatus> describe_tables(const Ledger& ledger);

// Throws why a table cannot be read, if the follower knows it.
void explain_unreadable(const Ledger& ledger, std::string_view table);

// Returns once every table that is not refused can be read, and has all that the source had at the call.
void wait_until_current(const Ledger& ledger, const Options& options, const QueryContext& context);

}  // namespace varve::follow
