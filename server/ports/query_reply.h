// server/ports/query_reply.h: the HTTP response to one statement.
//
// The start of the result is held back, so a short result leaves in one write and an early error gets its own status.
// An error after that is appended to the rows, and the response is left without its end.
#pragma once

#include <optional>
#include <string>

#include "core/error.h"
#include "core/memory/budget.h"
#include "server/http/exchange.h"

namespace varve {

class StatementRun;

class QueryReply final : private OutputStream {
 public:
  // `headers` go into the response whatever its outcome.
  QueryReply(http::Exchange& exchange, http::Fields headers);

  // Runs the statement into this reply. Then let go of it and its session, and call finish(): as soon as a client has
  // the last byte it may use the same session or query id again.
  void collect(StatementRun& statement);
  void finish();

  void fail(const Error& error);

 private:
  void write(std::string_view bytes) override;
  http::ResponseHead success_head() const;

  http::Exchange& exchange_;
  http::Fields headers_;
  const std::string exception_tag_;

  const StatementRun* statement_ = nullptr;  // During collect().
  std::string held_;
  std::optional<Reservation> held_memory_;  // Set if the whole result is held back.
  uint64_t result_bytes_ = 0;
  bool has_begun_ = false;
  http::ResponseHead head_;  // Set by collect(), unless the response has begun.
};

}  // namespace varve
