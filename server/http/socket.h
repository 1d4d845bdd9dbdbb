// server/http/socket.h: an accepted connection that one thread reads and writes, and never waits on without a limit.
//
// It is kept out of Asio's reactor, which would otherwise wake up for every packet that this thread is waiting for.
#pragma once

#include <atomic>
#include <chrono>
#include <initializer_list>
#include <string_view>

namespace varve::http {

// Raised once, from any thread. It ends the waits of the sockets that heed it.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  void raise();
  bool is_raised() const { return raised_; }
  int descriptor() const { return descriptor_; }

 private:
  const int descriptor_;
  std::atomic<bool> raised_ = false;
};

// A wait that reaches the timeout throws SOCKET_TIMEOUT; a broken connection or the stop signal, NETWORK_ERROR.
class Socket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Takes ownership of `descriptor`.
  Socket(int descriptor, std::chrono::milliseconds timeout, const StopSignal& stop);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // One timeout from now.
  Deadline deadline() const { return std::chrono::steady_clock::now() + timeout_; }

  // At least one byte, or 0 if the peer has closed its side.
  size_t read(char* into, size_t capacity, Deadline deadline);
  void write(std::initializer_list<std::string_view> pieces);
  size_t write_without_waiting(std::string_view bytes) noexcept;  // How many left, which may be none.
  void close_for_writing();

  void heed_stop(bool on) { heeds_stop_ = on; }

  // The peer is gone, or the stop signal is raised and heeded. Any thread may ask.
  bool is_abandoned() const;

 private:
  void wait_to_retry(short event, Deadline deadline) const;

  const int descriptor_;
  const std::chrono::milliseconds timeout_;
  const StopSignal& stop_;
  std::atomic<bool> heeds_stop_ = true;
};

}  // namespace varve::http
