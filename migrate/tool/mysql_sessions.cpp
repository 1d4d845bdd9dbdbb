#include "migrate/tool/mysql_sessions.h"

#include <algorithm>
#include <condition_variable>

#include "core/run/thread_pool.h"
#include "migrate/mysql/server.h"
#include "migrate/tool/client.h"
#include "migrate/tool/environment.h"
#include "migrate/tool/stop.h"

namespace varve {
namespace {

constexpr std::string_view kScheme = "mysql://";
constexpr std::string_view kHttpScheme = "http://";
constexpr std::chrono::milliseconds kWatchPause{20};

}  // namespace

bool is_mysql_url(std::string_view url) { return url.starts_with(kScheme); }

mysql::Login parse_mysql_url(const std::string& url) try {
  if (!is_mysql_url(url) || url.find('@') == std::string::npos) throw UsageError("it has no scheme or no user");
  ServerAddress address = parse_server_url(std::string(kHttpScheme) + url.substr(kScheme.size()));
  mysql::Login login{.user = address.user,
                     .password = address.password.empty() ? environment_variable("MYSQL_PWD") : address.password};
  std::string place = address.url.substr(kHttpScheme.size());
  if (place.find('/') != place.size() - 1) throw UsageError("it has a path");
  place.pop_back();
  const size_t colon = place.ends_with(']') ? std::string::npos : place.rfind(':');
  if (colon != std::string::npos) login.port = std::stoi(place.substr(colon + 1));
  login.host = place.substr(0, colon);
  std::erase_if(login.host, [](char byte) { return byte == '[' || byte == ']'; });
  if (const auto mode = address.parameters.extract("ssl-mode")) login.tls = mysql::parse_tls(mode.mapped());
  if (const auto file = address.parameters.extract("ssl-ca")) login.ca_file = file.mapped();
  if (!address.parameters.empty()) throw UsageError("it has an unknown parameter");
  return login;
} catch (const UsageError&) {
  throw UsageError(
      "a MySQL server's URL must be like mysql://user@host:3306, with no parameters but ssl-mode and ssl-ca");
}

std::vector<FoundTable> find_tables(mysql::Connection& connection, const TableChoice& choice) {
  std::vector<FoundTable> tables;
  for (const std::string& database : mysql::list_databases(connection)) {
    if (!choice.may_accept(database)) continue;
    const std::string sql =
        "SELECT TABLE_NAME, ENGINE, COALESCE(TABLE_ROWS, 0) FROM information_schema.TABLES "
        "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND TABLE_SCHEMA = " +
        mysql::quote_text(database);
    for (const std::vector<std::string>& row : connection.rows(sql)) {
      FoundTable table{{database, row.at(0)}, row.at(1), std::stoull(row.at(2))};
      if (choice.accepts(table.name)) tables.push_back(std::move(table));
    }
  }
  std::ranges::sort(tables, {}, &FoundTable::name);
  return tables;
}

MySqlSessions::MySqlSessions(const mysql::Login& login, size_t count)
    : watcher_([this](const std::stop_token& end) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        while (!end.stop_requested() && !is_stop_requested()) {
          std::condition_variable_any().wait_for(lock, end, kWatchPause, is_stop_requested);
        }
        if (is_stop_requested()) cancellation_.cancel();
      }) {
  while (connections_.size() < count)
    connections_.push_back(std::make_unique<mysql::Connection>(login, &cancellation_));
}

void MySqlSessions::run(size_t jobs, const std::function<void(mysql::Connection&, size_t)>& action) {
  if (jobs == 0) return;
  const size_t workers = std::min(jobs, size());
  std::once_flag failed;
  std::exception_ptr failure;
  ThreadPool(workers - 1).for_each(jobs, workers, [&](size_t worker, size_t job) {
    try {
      cancellation_.check();
      action(*connections_[worker], job);
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      cancellation_.cancel();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace varve
