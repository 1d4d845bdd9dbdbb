// server/http/connection.h: serves one client's requests, one after another.
#pragma once

#include <mutex>

#include "core/error.h"
#include "server/http/exchange.h"
#include "server/http/pulse.h"
#include "server/http/request_reader.h"
#include "server/http/socket.h"

namespace varve::http {

class Connection final : private Exchange {
 public:
  Connection(int descriptor, std::chrono::milliseconds idle_timeout, const StopSignal& stop);

  // Returns when the connection is over.
  void serve(const Handler& handler) noexcept;

  // Tells the client why it is not served, without reading its request.
  void refuse(const Error& reason) noexcept;

  // Cancels the running request if nobody waits for it any more, and sends its heartbeat. Any thread may call it.
  void look_after();

 private:
  enum class Stage { unanswered, answering, answered };

  const Request& request() const override { return request_; }
  InputStream& body() override { return reader_; }
  void respond(const ResponseHead& head, std::string_view body) override;
  void begin_response(const ResponseHead& head) override;
  void send_piece(std::string_view bytes) override;
  void end_response() override;
  void watch(std::function<void()> cancel, AtShutdown at_shutdown) override;
  void start_heartbeat(Heartbeat heartbeat) override;

  bool serve_request(const Handler& handler);
  std::string start_answer(const ResponseHead& head, std::string_view framing);
  bool sends_body() const { return request_.method != "HEAD"; }

  const std::chrono::milliseconds idle_timeout_;
  const StopSignal& stop_;
  Socket socket_;
  RequestReader reader_;
  Pulse pulse_;

  Request request_;
  Stage stage_ = Stage::unanswered;
  bool keep_alive_ = false;

  std::mutex cancel_mutex_;
  std::function<void()> cancel_;
};

}  // namespace varve::http
