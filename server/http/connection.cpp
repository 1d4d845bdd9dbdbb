#include "server/http/connection.h"

#include <boost/beast/http/status.hpp>

#include "core/counters.h"
#include "core/log.h"
#include "server/http/errors.h"

namespace varve::http {

namespace {

constexpr std::chrono::seconds kRefusalTime{1};

}  // namespace

Connection::Connection(int descriptor, const ListenOptions& options, const StopSignal& stop)
    : idle_timeout_(options.idle_timeout),
      stop_(stop),
      tls_(options.tls()),
      socket_(descriptor, options.idle_timeout, stop),
      reader_(socket_, options.max_header_size) {}

void Connection::serve(const Handler& handler) noexcept {
  const counters::InProgress connected(counters::Gauge::connections);
  try {
    if (!secure(socket_.deadline())) return;
    while (serve_request(handler)) {
    }
    if (stage_ == Stage::unanswered || stage_ == Stage::upgraded) return;
    if (!reader_.is_at_end()) return linger(socket_.deadline());
    // Under TLS this tells a response that ends with its connection from one that was cut off.
    if (tls_ && stage_ == Stage::answered) socket_.close_for_writing();
  } catch (...) {
    log::debug("A connection ended early: {}", current_error().message());
  }
}

void Connection::refuse(const Error& reason) noexcept {
  try {
    const Socket::Deadline deadline = std::chrono::steady_clock::now() + kRefusalTime;
    if (secure(deadline)) say_last(reason, deadline);
  } catch (...) {
    log::debug("A refused client left early: {}", current_error().message());
  }
}

void Connection::refuse_at_once(const Error& reason) noexcept {
  if (tls_) return;
  try {
    respond(error_head(reason), error_text(reason));
    socket_.close_for_writing();
  } catch (...) {
    log::debug("A refused client left early: {}", current_error().message());
  }
}

// The handshake, if the port has TLS. False if the connection is over.
bool Connection::secure(Socket::Deadline deadline) {
  if (!tls_) return true;
  if (!socket_.detect_tls(deadline)) {
    say_last({ErrorCode::BAD_ARGUMENTS,
              "This port speaks only TLS, and the request came as plain HTTP. A client must use https://, and another "
              "node needs 'tls' in its configuration"},
             deadline);
    return false;
  }
  try {
    socket_.accept_tls(*tls_, deadline);
    return true;
  } catch (const Error& error) {
    log::info("The TLS handshake with {} failed. {}", peer_address_, error.message());
    return false;
  }
}

void Connection::say_last(const Error& reason, Socket::Deadline deadline) {
  respond(error_head(reason), error_text(reason));
  linger(deadline);
}

// Closing on unread input resets the connection, and a client that is still sending would lose the answer.
void Connection::linger(Socket::Deadline deadline) {
  request_ = {};
  socket_.close_for_writing();
  reader_.discard_input(deadline);
}

// True if another request may follow.
bool Connection::serve_request(const Handler& handler) {
  request_ = {};
  stage_ = Stage::unanswered;
  keep_alive_ = false;
  try {
    std::optional<Request> request = reader_.next_request();
    if (!request) return false;
    request_ = std::move(*request);
    request_.peer_address = peer_address_;
    keep_alive_ = reader_.wants_keep_alive();
    socket_.heed_stop(false);
    socket_.set_in_request(true);
    handler(*this);
  } catch (...) {
    if (stage_ != Stage::unanswered) throw;
    const Error error = current_error();
    respond(error_head(error), error_text(error));
  }
  watch(nullptr, AtShutdown::cancel);
  socket_.set_in_request(false);
  return stage_ == Stage::answered && keep_alive_;
}

// The text of the head. `framing` is the header line that says where the body ends.
std::string Connection::start_answer(const ResponseHead& head, std::string_view framing) {
  VARVE_ASSERT(stage_ == Stage::unanswered);
  keep_alive_ = keep_alive_ && reader_.is_at_end() && !stop_.is_raised();
  const std::string_view reason = obsolete_reason(boost::beast::http::int_to_status(head.status));
  auto [has_status, text] = pulse_.stop();
  if (!has_status) text += fmt::format("HTTP/1.1 {} {}\r\n", head.status, reason);
  text += framing;
  for (const auto& [name, value] : head.headers) {
    VARVE_ASSERT(value.find_first_of("\r\n") == std::string::npos);
    text.append(name).append(": ").append(value).append("\r\n");
  }
  stage_ = Stage::answering;
  if (!keep_alive_) return text + "Connection: close\r\n\r\n";
  return text + fmt::format("Connection: Keep-Alive\r\nKeep-Alive: timeout={}\r\n\r\n", idle_timeout_.count() / 1000);
}

void Connection::respond(const ResponseHead& head, std::string_view body) {
  const std::string text = start_answer(head, fmt::format("Content-Length: {}\r\n", body.size()));
  socket_.write({text, sends_body() ? body : ""});
  stage_ = Stage::answered;
}

void Connection::begin_response(const ResponseHead& head) {
  const bool chunked = reader_.understands_chunks();
  keep_alive_ = keep_alive_ && chunked;
  socket_.write({start_answer(head, chunked ? "Transfer-Encoding: chunked\r\n" : "")});
}

void Connection::send_piece(std::string_view bytes) {
  if (bytes.empty() || !sends_body()) return;
  if (!reader_.understands_chunks()) return socket_.write({bytes});
  socket_.write({fmt::format("{:x}\r\n", bytes.size()), bytes, "\r\n"});
}

void Connection::end_response() {
  if (reader_.understands_chunks() && sends_body()) socket_.write({"0\r\n\r\n"});
  stage_ = Stage::answered;
}

void Connection::watch(std::function<void()> cancel, AtShutdown at_shutdown) {
  const std::lock_guard lock(cancel_mutex_);
  cancel_ = std::move(cancel);
  socket_.heed_stop(at_shutdown == AtShutdown::cancel);
}

void Connection::start_heartbeat(Heartbeat heartbeat) {
  // HTTP/1.0 has no interim responses.
  if (heartbeat.header || reader_.understands_chunks()) pulse_.start(std::move(heartbeat));
}

Socket& Connection::upgrade(std::string_view protocol) {
  VARVE_ASSERT(stage_ == Stage::unanswered);
  stage_ = Stage::upgraded;
  request_ = {};
  reader_.release_memory();
  socket_.heed_stop(true);
  socket_.set_in_request(false);
  socket_.write({"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ", protocol, "\r\n\r\n"});
  return socket_;
}

void Connection::look_after() {
  if (reader_.is_at_end()) pulse_.beat_if_due(socket_);
  const std::lock_guard lock(cancel_mutex_);
  if (cancel_ && socket_.is_abandoned()) std::exchange(cancel_, nullptr)();
}

}  // namespace varve::http
