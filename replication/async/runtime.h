// replication/async/runtime.h: where coroutines run, and where they get time and chance from.
//
// Every coroutine of a node runs on `loop`, one at a time, so the state that they share needs no lock. They never
// block: disk and CPU work hops to `workers`. A test can give one queue for both, and replay a cluster from a seed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/run/clock.h"

namespace varve {

// Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Runs `action` later, never inside this call.
  virtual void post(std::function<void()> action) = 0;
};

// Starts actions in the order that they were posted. Destroying it waits for those that are running.
std::shared_ptr<Executor> make_thread_executor(size_t threads);

struct Runtime {
  std::shared_ptr<Executor> loop;
  std::shared_ptr<Executor> workers;
  Clock& clock;
  std::function<uint64_t()> random;  // Called on the loop only.
};

// Real threads, the system's clock and an unpredictable seed.
Runtime make_system_runtime();

}  // namespace varve
