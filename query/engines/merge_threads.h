// query/engines/merge_threads.h: the threads that run background merges. They sleep while there is nothing to do,
// and run at a lower priority than statements. Thread-safe.
#pragma once

#include <functional>
#include <memory>

namespace varve {

class MergeThreads {
 public:
  explicit MergeThreads(size_t threads);
  ~MergeThreads();  // Waits for the jobs that are running, and drops the others.

  // Jobs start in order, and must not throw. With no threads they never start.
  void post(std::function<void()> job);

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace varve
