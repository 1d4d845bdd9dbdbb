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
#include "server/ports/reply_encoder.h"

namespace varve {

class StatementRun;

class QueryReply final : private OutputStream {
 public:
  // `headers` go into the response whatever its outcome.
  QueryReply(http::Exchange& exchange, http::Fields headers);

  // From here on an error follows compress=1 too. As in ClickHouse, one about the user or the settings does not.
  void frame_errors() { frames_errors_ = true; }

  // Runs the statement into this reply. Then let go of it and its session, and call finish(): as soon as a client has
  // the last byte it may use the same session or query id again.
  void collect(StatementRun& statement);
  void finish();

  void fail(const Error& error);

  uint64_t result_bytes() const { return result_bytes_; }  // Before compression.

 private:
  // Takes the encoded bytes, and holds them until the response begins.
  class Body final : public OutputStream {
   public:
    explicit Body(http::Exchange& exchange) : exchange_(exchange) {}

    void write(std::string_view bytes) override;
    void hold_all() { held_memory_.emplace(); }
    bool is_holding_all() const { return held_memory_.has_value(); }
    const std::string& held() const { return held_; }

    void begin(const http::ResponseHead& head);
    bool has_begun() const { return has_begun_; }

   private:
    http::Exchange& exchange_;
    std::string held_;
    std::optional<Reservation> held_memory_;
    bool has_begun_ = false;
  };

  void write(std::string_view bytes) override;
  ReplyEncoder& encoder();
  http::ResponseHead success_head() const;
  void fail_early(const Error& error);

  http::Exchange& exchange_;
  http::Fields headers_;
  const std::string exception_tag_;
  bool frames_errors_ = false;

  const StatementRun* statement_ = nullptr;  // During collect().
  ReplyEncoding encoding_;
  Body body_;
  std::optional<ReplyEncoder> encoder_;  // Made when there proves to be a result.
  uint64_t result_bytes_ = 0;
  http::ResponseHead head_;  // Set by collect(), unless the response has begun.
};

}  // namespace varve
