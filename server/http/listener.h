// server/http/listener.h: one TCP port. Each connection gets a thread, so a request passes through no queue.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "server/http/exchange.h"

namespace varve::http {

struct ListenOptions {
  std::string address;
  uint16_t port = 0;
  std::string port_key;  // The configuration key that an error tells the user to change.
  size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout{};
};

class Listener {
 public:
  // Takes the port, or throws. Clients that connect before start() wait.
  explicit Listener(ListenOptions options);

  // Gives up the port, closes idle connections, and returns when every running request is finished or cancelled.
  ~Listener();

  void start(Handler handler);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace varve::http
