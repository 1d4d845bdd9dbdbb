#include "server/http/socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/error.h"

namespace varve::http {

StopSignal::StopSignal() : descriptor_(eventfd(0, EFD_CLOEXEC)) {
  if (descriptor_ < 0) throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot create an event: {}", std::strerror(errno));
}

StopSignal::~StopSignal() { close(descriptor_); }

void StopSignal::raise() {
  raised_ = true;
  eventfd_write(descriptor_, 1);
}

Socket::Socket(int descriptor, std::chrono::milliseconds timeout, const StopSignal& stop)
    : descriptor_(descriptor), timeout_(timeout), stop_(stop) {}

Socket::~Socket() { close(descriptor_); }

size_t Socket::read(char* into, size_t capacity, Deadline deadline) {
  while (true) {
    const ssize_t received = recv(descriptor_, into, capacity, MSG_DONTWAIT);
    if (received >= 0) return received;
    wait_to_retry(POLLIN, deadline);
  }
}

void Socket::write(std::initializer_list<std::string_view> pieces) {
  std::vector<iovec> unsent;
  size_t bytes_left = 0;
  for (const std::string_view piece : pieces) {
    unsent.push_back({const_cast<char*>(piece.data()), piece.size()});
    bytes_left += piece.size();
  }
  while (bytes_left > 0) {
    const msghdr message{.msg_iov = unsent.data(), .msg_iovlen = unsent.size()};
    ssize_t sent = sendmsg(descriptor_, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      wait_to_retry(POLLOUT, deadline());
      continue;
    }
    bytes_left -= sent;
    for (iovec& piece : unsent) {
      const size_t done = std::min<size_t>(sent, piece.iov_len);
      piece = {static_cast<char*>(piece.iov_base) + done, piece.iov_len - done};
      sent -= done;
    }
  }
}

size_t Socket::write_without_waiting(std::string_view bytes) noexcept {
  return std::max<ssize_t>(send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL), 0);
}

void Socket::close_for_writing() { shutdown(descriptor_, SHUT_WR); }

bool Socket::is_abandoned() const {
  pollfd peer{.fd = descriptor_, .events = POLLRDHUP};
  return (heeds_stop_ && stop_.is_raised()) || poll(&peer, 1, 0) > 0;
}

// Follows a call that failed and set errno.
void Socket::wait_to_retry(short event, Deadline deadline) const {
  if (errno != EAGAIN && errno != EINTR) {
    throw Error(ErrorCode::NETWORK_ERROR, "The connection to the client broke: {}", std::strerror(errno));
  }
  const auto time_left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  std::array<pollfd, 2> waits{{{.fd = descriptor_, .events = event}, {.fd = stop_.descriptor(), .events = POLLIN}}};
  if (time_left.count() <= 0 || poll(waits.data(), heeds_stop_ ? 2 : 1, static_cast<int>(time_left.count())) == 0) {
    throw Error(ErrorCode::SOCKET_TIMEOUT, "The client kept the server waiting for more than idle_timeout_ms ({})",
                timeout_.count());
  }
  if (waits[1].revents != 0) throw Error(ErrorCode::NETWORK_ERROR, "The server is shutting down");
}

}  // namespace varve::http
