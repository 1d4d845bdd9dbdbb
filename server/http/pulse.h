// server/http/pulse.h: sends a request's Heartbeat from the listener's thread, which must never wait. Thread-safe.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/http/socket.h"

namespace varve::http {

class Pulse {
 public:
  // What the response must carry on from.
  struct Remainder {
    bool has_status = false;  // The status line has left, or is in `unsent`.
    std::string unsent;
  };

  void start(Heartbeat heartbeat);
  void beat_if_due(Socket& socket);
  Remainder stop();

 private:
  std::string next_beat(const Heartbeat& heartbeat);

  std::mutex mutex_;
  std::optional<Heartbeat> heartbeat_;
  Socket::Deadline due_;
  Remainder remainder_;
};

}  // namespace varve::http
