#include "migrate/mysql/server.h"

#include <mariadb/mysqld_error.h>

#include "core/text/strings.h"

namespace varve::mysql {
namespace {

TextRows show_binlog_status(Connection& connection) {
  try {
    return connection.rows(connection.is_mariadb() ? "SHOW MASTER STATUS" : "SHOW BINARY LOG STATUS");
  } catch (const ServerError& error) {
    if (error.number() != ER_PARSE_ERROR) throw;
    return connection.rows("SHOW MASTER STATUS");  // Before MySQL 8.2.
  }
}

std::vector<std::string> split_names(std::string_view list) {
  if (list.empty()) return {};
  const std::vector<std::string_view> names = split(list, ',');
  return {names.begin(), names.end()};
}

}  // namespace

std::vector<std::string> list_databases(Connection& connection) {
  std::vector<std::string> names;
  for (const std::vector<std::string>& row : connection.rows("SHOW DATABASES")) names.push_back(row.at(0));
  return names;
}

std::vector<ListedTable> list_tables(Connection& connection, std::string_view database) {
  std::vector<ListedTable> tables;
  for (const std::vector<std::string>& row : connection.rows("SHOW FULL TABLES FROM " + quote_name(database))) {
    if (row.at(1) != "SEQUENCE") tables.push_back({row[0], row[1].ends_with("VIEW")});
  }
  return tables;
}

std::optional<std::string> show_create_table(Connection& connection, std::string_view database,
                                             std::string_view table) {
  try {
    const std::string text = connection.rows("SHOW CREATE TABLE " + quote_name(database, table)).at(0).at(1);
    return text.starts_with("CREATE TABLE") ? std::optional(text) : std::nullopt;
  } catch (const ServerError& error) {
    if (error.number() != ER_NO_SUCH_TABLE && error.number() != ER_BAD_DB_ERROR) throw;
    return std::nullopt;
  }
}

std::string global_variable(Connection& connection, std::string_view name) {
  const TextRows rows = connection.rows("SHOW GLOBAL VARIABLES LIKE " + quote_text(name));
  return rows.empty() ? "" : rows[0].at(1);
}

std::optional<BinlogStatus> read_binlog_status(Connection& connection) {
  const TextRows rows = show_binlog_status(connection);
  if (rows.empty()) return std::nullopt;
  const std::vector<std::string>& row = rows[0];
  BinlogStatus status{Position::parse(row.at(0) + ":" + row.at(1)), split_names(row.at(2)), split_names(row.at(3))};
  if (connection.is_mariadb()) {
    status.end.gtids = GtidSet::parse(connection.value("SELECT @@global.gtid_binlog_pos"));
  } else if (connection.value("SELECT @@global.gtid_mode") == "ON") {
    status.end.gtids = GtidSet::parse(row.at(4));
  }
  return status;
}

std::optional<GtidSet> mariadb_gtids_at(Connection& connection, const Position& place) {
  const std::string text = connection.value(
      fmt::format("SELECT IFNULL(BINLOG_GTID_POS({}, {}), 'none')", quote_text(place.file), place.offset));
  return text == "none" ? std::nullopt : std::optional(GtidSet::parse(text));
}

bool is_exact_in_mariadb(Connection& connection, const Position& position) {
  return connection.is_mariadb() && position.gtids && !position.file.empty() &&
         mariadb_gtids_at(connection, position) == position.gtids;
}

void begin_snapshot(Connection& connection) {
  connection.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
}

Position begin_mariadb_snapshot(Connection& connection) {
  begin_snapshot(connection);
  Position position;
  for (const std::vector<std::string>& row : connection.rows("SHOW STATUS LIKE 'binlog_snapshot_%'")) {
    if (equals_ignoring_case(row.at(0), "binlog_snapshot_file")) position.file = row.at(1);
    if (equals_ignoring_case(row.at(0), "binlog_snapshot_position")) position.offset = std::stoull(row.at(1));
  }
  return position;
}

}  // namespace varve::mysql
