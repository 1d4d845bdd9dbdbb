// migrate/follow/database.h: the database engine MaterializedMySQL. docs/mysql.md is its manual.
//
// A tool that has loaded a table from a dump hands it over with two statements:
//
//   CREATE DATABASE IF NOT EXISTS d ENGINE = MaterializedMySQL(...) SETTINGS table_filter = '!*.*'
//   ALTER DATABASE d ATTACH TABLE t FROM loaded.t AT 'position' AS 'the CREATE TABLE of the dump'
//
// The loaded table is defined by mysql::translate_table() with Layout::followed, and the position is
// mysql::Position::text(). One commit moves the table, so it is either still there or has been handed over.
// ALTER DATABASE d SYNC waits until it can be read.
#pragma once

#include <vector>

#include "config/live_config.h"
#include "migrate/follow/status.h"
#include "query/engines/engines.h"

namespace varve::follow {

void register_engine(EngineRegistry& registry, const EngineResources& resources, const LiveConfig& config);

std::vector<TableStatus> list_tables(const TablesSnapshot& snapshot);

}  // namespace varve::follow
