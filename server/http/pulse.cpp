#include "server/http/pulse.h"

#include <utility>

namespace varve::http {

void Pulse::start(Heartbeat heartbeat) {
  const std::lock_guard lock(mutex_);
  due_ = std::chrono::steady_clock::now() + heartbeat.interval;
  heartbeat_ = std::move(heartbeat);
}

void Pulse::beat_if_due(Socket& socket) {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!heartbeat_ || now < due_) return;
  due_ = now + heartbeat_->interval;
  std::string& unsent = remainder_.unsent;
  if (unsent.empty()) unsent = next_beat(*heartbeat_);
  unsent.erase(0, socket.write_without_waiting(unsent));
}

Pulse::Remainder Pulse::stop() {
  const std::lock_guard lock(mutex_);
  heartbeat_.reset();
  return std::exchange(remainder_, {});
}

// 100 is the one interim status that old Java runtimes skip.
std::string Pulse::next_beat(const Heartbeat& heartbeat) {
  if (!heartbeat.header) return "HTTP/1.1 100 Continue\r\n\r\n";
  const auto [name, value] = heartbeat.header();
  const bool is_first = !std::exchange(remainder_.has_status, true);
  return (is_first ? "HTTP/1.1 200 OK\r\n" : "") + name + ": " + value + "\r\n";
}

}  // namespace varve::http
