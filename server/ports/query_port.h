// server/ports/query_port.h: ClickHouse's HTTP interface, as docs/http.md describes it. Thread-safe.
#pragma once

#include "server/http/exchange.h"
#include "server/statements/sessions.h"
#include "server/statements/statement_run.h"

namespace varve {

class Metrics;
class QueryLog;
class QueryReply;

class QueryPort {
 public:
  QueryPort(StatementServices services, const Clock& clock, QueryLog& query_log, const Metrics& metrics)
      : services_(services), sessions_(clock), query_log_(query_log), metrics_(metrics) {}

  void serve(http::Exchange& exchange);

 private:
  void serve_query(http::Exchange& exchange, http::Fields headers);
  void run_statement(http::Exchange& exchange, const std::string& query_id, QueryReply& reply,
                     std::optional<StatementRecorder>& recorder);

  const StatementServices services_;
  Sessions sessions_;
  QueryLog& query_log_;
  const Metrics& metrics_;
};

}  // namespace varve
