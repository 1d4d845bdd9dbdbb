// server/watch/statement_recorder.h: tells the counters and the query log how one statement went.
//
// It outlives the statement's run, so it also hears of one that does not parse. The methods are called in their order
// here, as far as the statement gets, and then comes finish() or fail(). All on the thread that constructs it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "core/error.h"
#include "server/watch/query_log_row.h"
#include "sql/ast/fwd.h"

namespace varve {

class Execution;
class MemoryBudget;
class QueryLog;
struct Process;
struct Settings;

struct StatementOrigin {
  std::string query_id;
  std::string user;
  std::string address;
  std::string http_method;
  std::string user_agent;
};

class StatementRecorder {
 public:
  StatementRecorder(QueryLog& log, StatementOrigin origin);

  void on_text(std::string_view text, const std::string& database, const Settings& settings);
  void on_parsed(const ast::Statement& statement);
  void on_shard_part(const std::string& initial_query_id, bool writes);  // In place of on_parsed().
  void on_admitted(const Process& process, const Settings& settings);
  void on_started();  // Its names are resolved, and it begins to read or write rows.

  void finish(uint64_t result_rows, uint64_t result_bytes);
  void fail(const Error& error);

 private:
  void adopt(const Settings& settings);
  void end(QueryLogRow::Type type);

  QueryLog& log_;
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  QueryLogRow row_;  // Until on_admitted(), its SQL may have secrets.
  const TablesUsed tables_used_{row_.tables};
  bool is_logged_;
  bool has_started_ = false;
  std::shared_ptr<Execution> execution_;
  std::shared_ptr<MemoryBudget> memory_;
};

}  // namespace varve
