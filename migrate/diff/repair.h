// migrate/diff/repair.h: the statements that make a target table equal to its source. Each is one line.
#pragma once

#include "migrate/diff/compare.h"

namespace varve::diff {

using StatementSink = std::function<void(const std::string& sql)>;

// Deletes all rows with the keys that differ, and inserts the source's. Running it twice does no harm.
void write_row_repair(TableSide& source, const SourceTable& target, const Comparison& comparison,
                      const StatementSink& sink);

// Only its follower may write a followed table, since a row from a file could be older than one from the binlog.
void write_reload(const SourceTable& target, const StatementSink& sink);

}  // namespace varve::diff
