// server/http/connection.h: serves one client's requests, one after another.
#pragma once

#include <mutex>

#include "core/error.h"
#include "server/http/exchange.h"
#include "server/http/listener.h"
#include "server/http/pulse.h"
#include "server/http/request_reader.h"
#include "server/http/socket.h"

namespace varve::http {

class Connection final : private Exchange {
 public:
  Connection(int descriptor, const ListenOptions& options, const StopSignal& stop);

  // Returns when the connection is over.
  void serve(const Handler& handler) noexcept;

  // Tells the client why it is not served, without reading its request.
  void refuse(const Error& reason) noexcept;

  // The same with no wait, so a client of TLS is told nothing.
  void refuse_at_once(const Error& reason) noexcept;

  // Cancels the running request if nobody waits for it any more, and sends its heartbeat. Any thread may call it.
  void look_after();

  // See Socket.
  std::optional<Stall> stall() const { return socket_.stall(); }
  bool evict(const Error& reason) { return socket_.evict(reason); }

 private:
  enum class Stage { unanswered, answering, answered, upgraded };

  const Request& request() const override { return request_; }
  InputStream& body() override { return reader_; }
  void respond(const ResponseHead& head, std::string_view body) override;
  void begin_response(const ResponseHead& head) override;
  void send_piece(std::string_view bytes) override;
  void end_response() override;
  void watch(std::function<void()> cancel, AtShutdown at_shutdown) override;
  void start_heartbeat(Heartbeat heartbeat) override;
  Socket& upgrade(std::string_view protocol) override;

  bool secure(Socket::Deadline deadline);
  void say_last(const Error& reason, Socket::Deadline deadline);
  void linger(Socket::Deadline deadline);
  bool serve_request(const Handler& handler);
  std::string start_answer(const ResponseHead& head, std::string_view framing);
  bool sends_body() const { return request_.method != "HEAD"; }

  const std::chrono::milliseconds idle_timeout_;
  const StopSignal& stop_;
  const std::shared_ptr<const TlsContext> tls_;
  Socket socket_;
  const std::string peer_address_ = socket_.transport().remote_host();
  RequestReader reader_;
  Pulse pulse_;

  Request request_;
  Stage stage_ = Stage::unanswered;
  bool keep_alive_ = false;

  std::mutex cancel_mutex_;
  std::function<void()> cancel_;
};

}  // namespace varve::http
