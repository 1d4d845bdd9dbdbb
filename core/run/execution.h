// core/run/execution.h: what all the threads of one statement or merge share. Thread-safe.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/run/thread_pool.h"

namespace varve {

struct Progress {
  std::atomic<uint64_t> read_rows = 0;
  std::atomic<uint64_t> read_bytes = 0;
  std::atomic<uint64_t> total_rows_to_read = 0;
  std::atomic<uint64_t> written_rows = 0;
  std::atomic<uint64_t> written_bytes = 0;
};

class Execution {
 public:
  // A time limit of zero is none.
  Execution(ThreadPool& pool, size_t workers, std::chrono::milliseconds time_limit = {});

  ThreadPool& pool() const { return pool_; }
  size_t workers() const { return workers_; }
  Progress& progress() { return progress_; }

  void cancel() { cancelled_ = true; }
  bool is_cancelled() const { return cancelled_; }

  // Throws QUERY_WAS_CANCELLED or TIMEOUT_EXCEEDED. Every long loop calls it about once a chunk.
  void check() const;

  // ThreadPool::for_each on this statement's workers, with a check() before each call.
  void for_each(size_t count, const std::function<void(size_t worker, size_t index)>& action) const;

 private:
  ThreadPool& pool_;
  const size_t workers_;
  const std::chrono::milliseconds time_limit_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> cancelled_ = false;
  Progress progress_;
};

}  // namespace varve
