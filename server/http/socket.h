// server/http/socket.h: an accepted connection that one thread reads and writes, and never waits on without a limit.
//
// It is kept out of Asio's reactor, which would otherwise wake up for every packet that this thread is waiting for.
#pragma once

#include <atomic>
#include <chrono>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/error.h"
#include "core/net/stop_signal.h"
#include "core/net/transport.h"

namespace varve::http {

// How long a client that the server is waiting for has held it up.
struct Stall {
  // Within a request, each 16 KiB that the client moves takes a second off, so a trickle adds up and a stream does not.
  std::chrono::steady_clock::duration time{};
  bool is_in_request = false;
};

// A wait that reaches the timeout throws SOCKET_TIMEOUT; a broken connection or the stop signal, NETWORK_ERROR.
class Socket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Takes ownership of `descriptor`.
  Socket(int descriptor, std::chrono::milliseconds timeout, const StopSignal& stop);

  // One timeout from now.
  Deadline deadline() const { return std::chrono::steady_clock::now() + timeout_; }

  // Whether the client starts with TLS. It waits for the first byte, and leaves it unread.
  bool detect_tls(Deadline deadline);
  void accept_tls(const TlsContext& context, Deadline deadline);

  // At least one byte, or 0 if the peer has closed its side.
  size_t read(char* into, size_t capacity, Deadline deadline);
  void write(std::initializer_list<std::string_view> pieces);
  size_t write_without_waiting(std::string_view bytes) noexcept;  // How many left, which may be none.
  void close_for_writing() { transport_.close_for_writing(); }

  void heed_stop(bool on) { heeds_stop_ = on; }

  // Starts the count of stall() anew.
  void set_in_request(bool is_in_request);

  // Any thread may call these three.

  // The peer is gone, or the stop signal is raised and heeded.
  bool is_abandoned() const;

  // Nothing unless the owner is waiting now.
  std::optional<Stall> stall() const;

  // Makes the present wait, and every later one, throw `reason`. Does nothing and returns false if there is no wait.
  bool evict(const Error& reason);

  // For a protocol that takes the connection over.
  Transport& transport() { return transport_; }
  const StopSignal& stop_signal() const { return stop_; }

 private:
  void wait_to_retry(Deadline deadline);
  void begin_wait();
  void end_wait();

  Transport transport_;
  const std::chrono::milliseconds timeout_;
  const StopSignal& stop_;
  std::atomic<bool> heeds_stop_ = true;
  uint64_t bytes_since_wait_ = 0;

  mutable std::mutex mutex_;  // Guards the rest.
  Stall earlier_stall_;
  std::optional<Deadline> waiting_since_;
  short awaited_event_ = 0;
  std::optional<Error> eviction_;
};

}  // namespace varve::http
