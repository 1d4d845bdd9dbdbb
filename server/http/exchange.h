// server/http/exchange.h: one HTTP request and its response, as a handler sees them.
//
// A handler runs on its connection's own thread and may block. If it throws, the error becomes the response. If it
// begins a response and does not end it, the connection closes, so the client sees that the body was cut off.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/io/stream.h"

namespace varve::http {

class Socket;

using Fields = std::vector<std::pair<std::string, std::string>>;

inline constexpr const char* kPlainText = "text/plain; charset=UTF-8";

struct Request {
  std::string method;
  std::string path;
  Fields parameters;  // From the URL, decoded.
  Fields headers;
  std::string peer_address;    // The client's IP address, without its port.
  bool declares_body = false;  // By Content-Length or by chunks.

  // The first with that name. Header names ignore case.
  std::optional<std::string_view> header(std::string_view name) const;
  std::optional<std::string_view> parameter(std::string_view name) const;

  // Fills `path` and `parameters` from "/path?name=value".
  void set_target(std::string_view target);
};

struct ResponseHead {
  unsigned status = 200;
  Fields headers;
};

// What becomes of a request that is still running when the server is told to stop.
enum class AtShutdown { finish, cancel };

// Signs of life for a client that has sent its whole request, and waits for the response to begin.
struct Heartbeat {
  std::chrono::milliseconds interval;

  // With this, the status 200 leaves early and each beat is the header that it gives; the response's own status is then
  // lost. Without it, each beat is an interim response. It is called on another thread, and must not block.
  std::function<Fields::value_type()> header;
};

class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;

  // The first read answers "Expect: 100-continue", so a request that is refused earlier is never uploaded.
  virtual InputStream& body() = 0;

  // Either the whole response at once, or its head, any number of pieces and its end.
  virtual void respond(const ResponseHead& head, std::string_view body) = 0;
  virtual void begin_response(const ResponseHead& head) = 0;
  virtual void send_piece(std::string_view bytes) = 0;
  virtual void end_response() = 0;

  // Has `cancel` called, on another thread, if the client hangs up before the handler returns. It must not block.
  virtual void watch(std::function<void()> cancel, AtShutdown at_shutdown) = 0;

  virtual void start_heartbeat(Heartbeat heartbeat) = 0;

  // In place of a response: answers 101, and gives the connection to the handler. It closes when the handler returns.
  virtual Socket& upgrade(std::string_view protocol) = 0;
};

using Handler = std::function<void(Exchange&)>;

}  // namespace varve::http
