// server/memory.h: the server's memory budgets, and the thread that keeps the process within them.
#pragma once

#include <memory>
#include <thread>

#include "config/config.h"
#include "core/memory/budget.h"

namespace varve {

class ServerMemory {
 public:
  explicit ServerMemory(const Config& config);

  // Starts the thread. The simulator, whose servers share one process, does not.
  void start_watching();

  size_t limit() const { return limit_; }

  // For writes and merges.
  const std::shared_ptr<MemoryBudget>& whole() const { return whole_; }

  // A part of the whole, so that queries cannot take what writes need.
  const std::shared_ptr<MemoryBudget>& for_queries() const { return for_queries_; }

 private:
  void watch(const std::stop_token& stop) const;

  const size_t limit_;
  const std::shared_ptr<MemoryBudget> whole_;
  const std::shared_ptr<MemoryBudget> for_queries_;
  std::jthread watcher_;
};

// What the process has asked of the allocator and not freed. Zero under a sanitizer.
size_t allocated_memory();

}  // namespace varve
