// migrate/tool/mysql_sessions.h: a command's connections to one MySQL server, whose queries Ctrl-C ends at once.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "migrate/mysql/connection.h"
#include "migrate/tool/table_choice.h"

namespace varve {

bool is_mysql_url(std::string_view url);

// From mysql://user[:password]@host[:port][?ssl-mode=...&ssl-ca=...], and $MYSQL_PWD. Throws UsageError.
mysql::Login parse_mysql_url(const std::string& url);

struct FoundTable {
  SourceTable name;
  std::string engine;
  uint64_t estimated_rows = 0;
};

// Without views and sequences.
std::vector<FoundTable> find_tables(mysql::Connection& connection, const TableChoice& choice);

class MySqlSessions {
 public:
  MySqlSessions(const mysql::Login& login, size_t count);

  size_t size() const { return connections_.size(); }
  mysql::Connection& operator[](size_t worker) { return *connections_[worker]; }

  // Runs jobs in order, each on a connection that is free. The first failure ends the others, and all later queries.
  void run(size_t jobs, const std::function<void(mysql::Connection& connection, size_t job)>& action);
  bool has_failed() const { return cancellation_.is_cancelled(); }

 private:
  mysql::Cancellation cancellation_;
  std::jthread watcher_;
  std::vector<std::unique_ptr<mysql::Connection>> connections_;
};

}  // namespace varve
