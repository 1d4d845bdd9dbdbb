// core/run/thread_pool.h: the threads that lend their cores to statements and merges.
//
// The caller always works too, so a job makes progress however busy the pool is, and jobs may nest. Between two steps
// a thread turns to the job that has waited longest, so a short query is not stuck behind a long one.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace varve {

class ThreadPool {
 public:
  // With no threads, every job runs on its caller, in order.
  explicit ThreadPool(size_t threads);
  ~ThreadPool();

  size_t size() const;

  // Calls step(worker) on up to `workers` threads until it returns false, and waits for the calls in progress.
  // `worker` is below `workers`, and no two calls with the same one overlap. The first exception is rethrown.
  void run(size_t workers, const std::function<bool(size_t worker)>& step);

  // Calls action(worker, index) for every index below `count`, starting them in order.
  void for_each(size_t count, size_t workers, const std::function<void(size_t worker, size_t index)>& action);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The cores that this process may use.
size_t available_cores();

}  // namespace varve
