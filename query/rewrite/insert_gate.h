// query/rewrite/insert_gate.h: lets an ALTER keep the INSERTs of this server from committing for a moment.
//
// Thread-safe. It must outlive what it gives.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

namespace varve {

class Execution;

class InsertGate {
 public:
  // Waits while the gate is closed. It cannot close while the result is kept.
  std::shared_ptr<void> pass(const Execution& execution);

  // Waits for those who have passed. The gate is closed while the result is kept. For one caller at a time.
  std::shared_ptr<void> close(const Execution& execution);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t passing_ = 0;
  bool is_closed_ = false;
};

// Locks `mutex`, unless the statement is cancelled first.
std::unique_lock<std::timed_mutex> wait_for_turn(std::timed_mutex& mutex, const Execution& execution);

}  // namespace varve
