#include "server/http/socket.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace varve::http {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kStallForgivenPerByte = std::chrono::nanoseconds(std::chrono::seconds(1)) / 16384;

}  // namespace

Socket::Socket(int descriptor, std::chrono::milliseconds timeout, const StopSignal& stop)
    : transport_(descriptor), timeout_(timeout), stop_(stop) {}

bool Socket::detect_tls(Deadline deadline) {
  while (true) {
    if (const std::optional<bool> is_tls = transport_.try_detect_tls()) return *is_tls;
    wait_to_retry(deadline);
  }
}

void Socket::accept_tls(const TlsContext& context, Deadline deadline) {
  transport_.accept_tls(context);
  while (!transport_.try_handshake()) wait_to_retry(deadline);
}

size_t Socket::read(char* into, size_t capacity, Deadline deadline) {
  while (true) {
    if (const std::optional<size_t> received = transport_.try_read(into, capacity)) {
      bytes_since_wait_ += *received;
      return *received;
    }
    wait_to_retry(deadline);
  }
}

void Socket::write(std::initializer_list<std::string_view> pieces) {
  std::vector<std::string_view> unsent(pieces);
  size_t bytes_left = 0;
  for (const std::string_view piece : pieces) bytes_left += piece.size();
  while (bytes_left > 0) {
    size_t sent = transport_.try_write(unsent);
    if (sent == 0) wait_to_retry(deadline());
    bytes_left -= sent;
    bytes_since_wait_ += sent;
    for (std::string_view& piece : unsent) {
      const size_t done = std::min(sent, piece.size());
      piece.remove_prefix(done);
      sent -= done;
    }
  }
}

size_t Socket::write_without_waiting(std::string_view bytes) noexcept {
  try {
    return transport_.try_write({&bytes, 1});
  } catch (...) {
    return 0;  // The owner's next write fails too.
  }
}

void Socket::set_in_request(bool is_in_request) {
  const std::lock_guard lock(mutex_);
  earlier_stall_ = {.is_in_request = is_in_request};
}

bool Socket::is_abandoned() const { return (heeds_stop_ && stop_.is_raised()) || transport_.has_peer_closed(); }

std::optional<Stall> Socket::stall() const {
  const std::lock_guard lock(mutex_);
  if (!waiting_since_ || eviction_) return std::nullopt;
  return Stall{earlier_stall_.time + (steady_clock::now() - *waiting_since_), earlier_stall_.is_in_request};
}

bool Socket::evict(const Error& reason) {
  const std::lock_guard lock(mutex_);
  if (!waiting_since_) return false;
  eviction_ = reason;
  transport_.interrupt(awaited_event_);
  return true;
}

// Follows an attempt that got nowhere.
void Socket::wait_to_retry(Deadline deadline) {
  const auto time_left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
  std::array<pollfd, 2> waits{{{.fd = transport_.descriptor(), .events = transport_.awaited_event()},
                               {.fd = stop_.descriptor(), .events = POLLIN}}};
  begin_wait();
  const bool is_in_time =
      time_left.count() > 0 && poll(waits.data(), heeds_stop_ ? 2 : 1, static_cast<int>(time_left.count())) != 0;
  end_wait();
  if (!is_in_time) {
    throw Error(ErrorCode::SOCKET_TIMEOUT, "The client kept the server waiting for more than idle_timeout_ms ({})",
                timeout_.count());
  }
  if (waits[1].revents != 0) throw Error(ErrorCode::NETWORK_ERROR, "The server is shutting down");
}

void Socket::begin_wait() {
  const auto forgiven = kStallForgivenPerByte * static_cast<int64_t>(std::exchange(bytes_since_wait_, 0));
  const std::lock_guard lock(mutex_);
  if (eviction_) throw Error(*eviction_);
  if (earlier_stall_.is_in_request) earlier_stall_.time -= std::min(forgiven, earlier_stall_.time);
  waiting_since_ = steady_clock::now();
  awaited_event_ = transport_.awaited_event();
}

void Socket::end_wait() {
  const std::lock_guard lock(mutex_);
  earlier_stall_.time += steady_clock::now() - *std::exchange(waiting_since_, std::nullopt);
  if (eviction_) throw Error(*eviction_);
}

}  // namespace varve::http
