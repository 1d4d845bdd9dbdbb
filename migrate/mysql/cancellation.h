// migrate/mysql/cancellation.h: lets one thread end the waits of others, on connections and in pauses. Thread-safe.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>

namespace varve::mysql {

class Cancellation {
 public:
  void cancel();  // For good. A login that is under way still takes its few seconds.
  bool is_cancelled() const;

  // Both throw QUERY_WAS_CANCELLED.
  void check() const;
  void sleep_for(std::chrono::milliseconds duration) const;

  // cancel() shuts these down.
  void watch(int socket);
  void forget(int socket);

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable cancelled_;
  bool is_cancelled_ = false;
  std::set<int> sockets_;
};

}  // namespace varve::mysql
