// core/run/clock.h: time as an interface, so a test can run hours of timeouts in an instant.
#pragma once

#include <chrono>
#include <functional>

namespace varve {

// Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual std::chrono::system_clock::time_point now() const = 0;
  virtual std::chrono::steady_clock::time_point monotonic() const = 0;

  // Calls `action` once, on any thread. It must not block.
  virtual void call_after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
};

Clock& system_clock();

}  // namespace varve
