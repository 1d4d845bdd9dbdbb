// server/ports/query_port.h: ClickHouse's HTTP interface, as docs/http.md describes it. Thread-safe.
#pragma once

#include "server/http/exchange.h"
#include "server/ports/password_checker.h"
#include "server/statements/sessions.h"
#include "server/statements/statement_run.h"

namespace varve {

class LiveConfig;
class Metrics;
class QueryLog;
class QueryReply;

class QueryPort {
 public:
  QueryPort(StatementServices services, const LiveConfig& config, const Clock& clock, QueryLog& query_log,
            const Metrics& metrics);

  void serve(http::Exchange& exchange);

 private:
  struct User {
    std::string name;
    std::shared_ptr<const Rights> rights;
  };

  User log_in(const http::Request& request);
  void serve_query(http::Exchange& exchange, http::Fields headers);
  void run_statement(http::Exchange& exchange, const std::string& query_id, QueryReply& reply,
                     std::optional<StatementRecorder>& recorder);

  const StatementServices services_;
  const LiveConfig& config_;
  PasswordChecker passwords_;
  Sessions sessions_;
  QueryLog& query_log_;
  const Metrics& metrics_;
};

}  // namespace varve
