// migrate/mysql/server.h: what a server has, and where its binlog stands. Hides how MySQL and MariaDB differ in that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "migrate/mysql/connection.h"
#include "migrate/mysql/position.h"

namespace varve::mysql {

struct ListedTable {
  std::string name;
  bool is_view = false;
};

std::vector<std::string> list_databases(Connection& connection);
std::vector<ListedTable> list_tables(Connection& connection, std::string_view database);  // Without sequences.

// SHOW CREATE TABLE, for parse_create_table(). Nothing if there is no such table, or if it is a view.
std::optional<std::string> show_create_table(Connection& connection, std::string_view database, std::string_view table);

// Empty if the server has no such variable.
std::string global_variable(Connection& connection, std::string_view name);

struct BinlogStatus {
  Position end;                    // Its file and offset come after every transaction that a query has seen.
  std::vector<std::string> only;   // The databases of binlog_do_db,
  std::vector<std::string> never;  // and those of binlog_ignore_db.
};

// Nothing if the binlog is off. Under writes, the GTIDs and the offset may be a few transactions apart.
std::optional<BinlogStatus> read_binlog_status(Connection& connection);

// MariaDB's GTIDs at the position's file and offset. Nothing if its binlog has no such place. Reads that file.
std::optional<GtidSet> mariadb_gtids_at(Connection& connection, const Position& place);

// Whether the server is MariaDB, and the position's GTIDs are those at its file and offset there. These are then the
// better guide, since MariaDB lets a GTID repeat or go back.
bool is_exact_in_mariadb(Connection& connection, const Position& position);

// Starts a read-only transaction, whose queries all see the rows as they are now.
void begin_snapshot(Connection& connection);

// Starts such a transaction on MariaDB, and returns the file and the offset that it sees.
Position begin_mariadb_snapshot(Connection& connection);

}  // namespace varve::mysql
