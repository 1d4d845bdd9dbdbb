// server/ports/query_port.h: ClickHouse's HTTP interface, as docs/http.md describes it. Thread-safe.
#pragma once

#include "server/http/exchange.h"
#include "server/statements/sessions.h"
#include "server/statements/statement_run.h"

namespace varve {

class QueryReply;

class QueryPort {
 public:
  QueryPort(StatementServices services, const Clock& clock) : services_(services), sessions_(clock) {}

  void serve(http::Exchange& exchange);

 private:
  void serve_query(http::Exchange& exchange, http::Fields headers);
  void run_statement(http::Exchange& exchange, const std::string& query_id, QueryReply& reply);

  const StatementServices services_;
  Sessions sessions_;
};

}  // namespace varve
