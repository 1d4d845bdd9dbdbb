// migrate/follow/source.h: what a follower asks of its source, apart from rows and the binlog. Not thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "migrate/follow/options.h"
#include "migrate/mysql/position.h"
#include "migrate/mysql/schema/table.h"

namespace varve::follow {

class Source {
 public:
  // Connects. Throws ILLEGAL_MYSQL_VARIABLE if a setting would hide changes. Both must outlive it.
  Source(const Options& options, mysql::Cancellation& cancellation);

  const std::string& server() const { return server_; }  // Tells it from the other servers of a replica set.
  bool folds_case() const { return folds_case_; }

  void require_access();  // To the database and to the binlog.
  std::vector<std::string> wanted_tables();
  std::optional<std::string> show_create_table(const std::string& table);

  // See hidden_members.h. Returns an ENUM that is still in doubt, or null. A SET's bits need no names.
  const mysql::Column* reveal_members(const std::string& name, mysql::Table& table);

  mysql::BinlogFile identify_file(const mysql::Position& place);  // See identify_binlog_file().
  bool has_file(const mysql::BinlogFile& file);                   // True for one without a name.
  bool is_exact(const mysql::Position& position);                 // See is_exact_in_mariadb().

  // A file and an offset after every transaction that any query has seen so far.
  mysql::Position end_of_binlog();

  // A recent position. If it has GTIDs, every later query sees all transactions before it; see wait_for_writers().
  mysql::Position committed_position();

 private:
  void check_settings();
  bool is_replica();

  const Options& options_;
  mysql::Cancellation& cancellation_;
  mysql::Connection connection_;
  std::string server_;
  bool folds_case_ = false;
};

// A server logs a transaction just before it commits it, and without GTIDs nothing tells when it has. So this waits
// for those that are writing to the table, and meanwhile keeps new ones waiting, for a second at most.
void wait_for_writers(mysql::Connection& connection, std::string_view database, std::string_view table);

}  // namespace varve::follow
