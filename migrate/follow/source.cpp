#include "migrate/follow/source.h"

#include <mariadb/mysqld_error.h>

#include <algorithm>
#include <map>

#include "core/text/strings.h"
#include "migrate/mysql/binlog/reader.h"
#include "migrate/mysql/hidden_members.h"
#include "migrate/mysql/server.h"

namespace varve::follow {
namespace {

constexpr std::chrono::milliseconds kCommitPause{2};

struct RequiredSetting {
  std::string_view name;
  std::string_view value;
};

// A server that lacks one of these behaves as it asks.
constexpr RequiredSetting kRequiredSettings[] = {
    {"log_bin", "ON"},
    {"binlog_format", "ROW"},
    {"binlog_row_image", "FULL"},
    {"binlog_row_value_options", ""},
    {"binlog_alter_two_phase", "OFF"},
};

[[noreturn]] void fail_setting(std::string_view cause, std::string_view remedy) {
  throw Error(ErrorCode::ILLEGAL_MYSQL_VARIABLE, "The source {}, so its binlog would hide changes. {}", cause, remedy);
}

mysql::BinlogStatus read_status(mysql::Connection& connection) {
  std::optional<mysql::BinlogStatus> status = mysql::read_binlog_status(connection);
  if (!status) fail_setting("has log_bin = OFF", "Start it with --log-bin.");
  return std::move(*status);
}

}  // namespace

Source::Source(const Options& options, mysql::Cancellation& cancellation)
    : options_(options), cancellation_(cancellation), connection_(options.login, &cancellation) {
  connection_.execute("SET lock_wait_timeout = 5");
  check_settings();
}

void Source::check_settings() {
  std::map<std::string, std::string, std::less<>> settings;
  for (const std::vector<std::string>& row :
       connection_.rows("SHOW GLOBAL VARIABLES WHERE Variable_name RLIKE '^(log_|binlog_|server_|lower_case_)'")) {
    settings[row.at(0)] = row.at(1);
  }
  for (const auto& [name, value] : kRequiredSettings) {
    const auto found = settings.find(name);
    if (found == settings.end() || found->second == value) continue;
    fail_setting(fmt::format("has {} = {}", name, found->second), fmt::format("Set it to '{}' there.", value));
  }
  server_ = settings["server_id"] + " " + settings["server_uuid"];
  folds_case_ = settings["lower_case_table_names"] != "0";

  const mysql::BinlogStatus status = read_status(connection_);
  if (status.only.empty() ? std::ranges::count(status.never, options_.database) > 0
                          : std::ranges::count(status.only, options_.database) == 0) {
    fail_setting("leaves the database out with binlog_do_db or binlog_ignore_db", "Remove that option.");
  }
  const bool logs_updates = settings["log_slave_updates"] == "ON" || settings["log_replica_updates"] == "ON";
  if (!logs_updates && is_replica()) {
    fail_setting("is a replica with log_slave_updates = OFF", "Turn that on, or follow its primary.");
  }
}

bool Source::is_replica() {
  if (connection_.is_mariadb()) return connection_.rows("SHOW GLOBAL STATUS LIKE 'Slaves_running'").at(0).at(1) != "0";
  try {
    return !connection_.rows("SHOW REPLICA STATUS").empty();
  } catch (const mysql::ServerError& error) {
    if (error.number() != ER_PARSE_ERROR) throw;
    return !connection_.rows("SHOW SLAVE STATUS").empty();  // Before MySQL 8.0.22.
  }
}

void Source::require_access() {
  connection_.execute("USE " + mysql::quote_name(options_.database));
  const mysql::Position start{end_of_binlog().file};
  try {
    identify_file(start);
  } catch (Error& error) {
    error.add_place("Reading the binlog needs REPLICATION SLAVE");
    throw;
  }
}

std::vector<std::string> Source::wanted_tables() {
  std::vector<std::string> names;
  try {
    for (const auto& [written, is_view] : mysql::list_tables(connection_, options_.database)) {
      const std::string name = folds_case_ ? to_lower(written) : written;
      if (!is_view && options_.wants(name)) names.push_back(name);
    }
  } catch (const mysql::ServerError& error) {
    if (error.number() != ER_BAD_DB_ERROR) throw;  // It was dropped, and may be created again.
  }
  return names;
}

std::optional<std::string> Source::show_create_table(const std::string& table) {
  return mysql::show_create_table(connection_, options_.database, table);
}

const mysql::Column* Source::reveal_members(const std::string& name, mysql::Table& table) {
  for (const mysql::Column* column : mysql::reveal_members(connection_, options_.database, name, table)) {
    if (column->type.kind == mysql::Kind::enumeration) return column;
  }
  return nullptr;
}

mysql::BinlogFile Source::identify_file(const mysql::Position& place) {
  return mysql::identify_binlog_file(options_.login, cancellation_, place);
}

bool Source::has_file(const mysql::BinlogFile& file) {
  return file.name.empty() || mysql::has_binlog_file(options_.login, cancellation_, file);
}

bool Source::is_exact(const mysql::Position& position) { return mysql::is_exact_in_mariadb(connection_, position); }

mysql::Position Source::end_of_binlog() { return read_status(connection_).end.without_gtids(); }

// MySQL counts a GTID as executed once it has committed. MariaDB does when it has logged it, but tells where a snapshot
// is.
mysql::Position Source::committed_position() {
  const mysql::Position earlier = end_of_binlog();
  mysql::Position position = read_status(connection_).end;
  if (!position.gtids) return position;
  if (connection_.is_mariadb()) {
    const mysql::Position later = end_of_binlog();
    while (!mysql::begin_mariadb_snapshot(connection_).includes(later)) cancellation_.sleep_for(kCommitPause);
    connection_.execute("COMMIT");
    if (later != earlier) {  // The GTIDs may be ahead of the offset.
      if (auto gtids = mysql::mariadb_gtids_at(connection_, earlier)) position.gtids = std::move(gtids);
    }
  }
  return {earlier.file, earlier.offset, std::move(position.gtids)};
}

void wait_for_writers(mysql::Connection& connection, std::string_view database, std::string_view table) {
  try {
    connection.execute("SET lock_wait_timeout = 1");
    connection.execute("LOCK TABLES " + mysql::quote_name(database, table) + " READ");
    connection.execute("UNLOCK TABLES");
    connection.execute("SET lock_wait_timeout = DEFAULT");
  } catch (Error& error) {
    error.add_place("Without gtid_mode = ON, a copy must begin with a brief LOCK TABLES");
    throw;
  }
}

}  // namespace varve::follow
