#include "migrate/mysql/cancellation.h"

#include <sys/socket.h>

#include "core/error.h"

namespace varve::mysql {

void Cancellation::cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  cancelled_.notify_all();
}

bool Cancellation::is_cancelled() const {
  const std::lock_guard lock(mutex_);
  return is_cancelled_;
}

void Cancellation::check() const {
  if (is_cancelled()) throw Error(ErrorCode::QUERY_WAS_CANCELLED, "The work with MySQL was stopped.");
}

void Cancellation::sleep_for(std::chrono::milliseconds duration) const {
  std::unique_lock lock(mutex_);
  cancelled_.wait_for(lock, duration, [&] { return is_cancelled_; });
  lock.unlock();
  check();
}

void Cancellation::watch(int socket) {
  const std::lock_guard lock(mutex_);
  sockets_.insert(socket);
  if (is_cancelled_) shutdown(socket, SHUT_RDWR);
}

void Cancellation::forget(int socket) {
  const std::lock_guard lock(mutex_);
  sockets_.erase(socket);
}

}  // namespace varve::mysql
