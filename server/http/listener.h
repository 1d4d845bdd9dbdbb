// server/http/listener.h: one TCP port. Each connection gets a thread, so a request passes through no queue.
//
// When all places are taken, a new client gets that of the one which has kept the server waiting longest: first of
// those between requests, and then of those that trickle. Only if all are at work is it refused.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "core/net/tls.h"
#include "server/http/exchange.h"

namespace varve::http {

struct ListenOptions {
  std::string address;
  uint16_t port = 0;
  std::string port_key;  // The configuration key that an error tells the user to change.
  size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout{};
  size_t max_header_size = 0;
  TlsSource tls;

  // Whether statements are queuing for memory. A request that has trickled for idle_timeout must then give up its own.
  std::function<bool()> is_memory_awaited;
};

class Listener {
 public:
  // Takes the port, or throws. Clients that connect before start() wait.
  explicit Listener(ListenOptions options);

  // Gives up the port, closes idle connections, and returns when every running request is finished or cancelled.
  ~Listener();

  void start(Handler handler);

  // The one that the system chose, if the options gave 0.
  uint16_t port() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace varve::http
