// server/statements/process_list.h: the statements that are running now. Thread-safe.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/memory/budget.h"
#include "core/run/execution.h"

namespace varve {

struct Process {
  std::string query_id;
  std::string user;
  std::string database;
  std::string sql;  // Without an INSERT's data.
  std::shared_ptr<Execution> execution;
  std::shared_ptr<MemoryBudget> memory;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();

  double elapsed_seconds() const;
};

class ProcessList {
 public:
  // Lists it until the pointer is let go, which must precede the end of this object. Throws if its id is listed.
  std::shared_ptr<const Process> add(Process process);

  std::vector<Process> list() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Process> by_id_;
};

}  // namespace varve
