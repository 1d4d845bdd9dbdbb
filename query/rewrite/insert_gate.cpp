#include "query/rewrite/insert_gate.h"

#include "core/run/execution.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kCheckInterval = 100ms;

}  // namespace

std::shared_ptr<void> InsertGate::pass(const Execution& execution) {
  std::unique_lock lock(mutex_);
  while (is_closed_) {
    execution.check();
    changed_.wait_for(lock, kCheckInterval);
  }
  ++passing_;
  return {this, [this](void* /*gate*/) {
            const std::lock_guard relock(mutex_);
            --passing_;
            changed_.notify_all();
          }};
}

// An INSERT that has passed here may be waiting at the gate of another table, whose ALTER waits for one that stands
// here. So a wait that lasts opens the gate again, and the next one lasts longer.
std::shared_ptr<void> InsertGate::close(const Execution& execution) {
  std::unique_lock lock(mutex_);
  for (auto patience = kCheckInterval;; patience *= 2) {
    is_closed_ = true;
    if (changed_.wait_for(lock, patience, [&] { return passing_ == 0; })) break;
    is_closed_ = false;
    changed_.notify_all();
    execution.check();
    changed_.wait_for(lock, kCheckInterval, [&] { return passing_ == 0; });
  }
  return {this, [this](void* /*gate*/) {
            const std::lock_guard relock(mutex_);
            is_closed_ = false;
            changed_.notify_all();
          }};
}

std::unique_lock<std::timed_mutex> wait_for_turn(std::timed_mutex& mutex, const Execution& execution) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(kCheckInterval)) execution.check();
  return lock;
}

}  // namespace varve
