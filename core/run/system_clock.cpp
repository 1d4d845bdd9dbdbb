// The Clock of the operating system. One thread, started by the first timer, sleeps until the next one is due.
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/error.h"
#include "core/log.h"
#include "core/run/clock.h"

namespace varve {
namespace {

class SystemClock final : public Clock {
 public:
  ~SystemClock() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

  std::chrono::system_clock::time_point now() const override { return std::chrono::system_clock::now(); }
  std::chrono::steady_clock::time_point monotonic() const override { return std::chrono::steady_clock::now(); }

  void call_after(std::chrono::milliseconds delay, std::function<void()> action) override {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { run_timers(); });
    const auto timer = timers_.emplace(monotonic() + delay, std::move(action));
    if (timer == timers_.begin()) changed_.notify_one();
  }

 private:
  void run_timers() {
    while (const std::function<void()> action = wait_for_timer()) {
      try {
        action();
      } catch (...) {
        log::error("A timer failed: {}", current_error().message());
      }
    }
  }

  // Empty once the clock stops.
  std::function<void()> wait_for_timer() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (timers_.empty()) {
        changed_.wait(lock);
      } else if (const auto due = timers_.begin()->first; due > monotonic()) {
        changed_.wait_until(lock, due);
      } else {
        return std::move(timers_.extract(timers_.begin()).mapped());
      }
    }
    return {};
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<std::chrono::steady_clock::time_point, std::function<void()>> timers_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace varve
