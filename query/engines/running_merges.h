// query/engines/running_merges.h: the merges that one table is carrying out, for system.merges. Thread-safe.
#pragma once

#include <chrono>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "core/run/execution.h"
#include "storage/catalog/snapshot.h"

namespace varve {

struct MergeReport {
  std::vector<ActivePart> inputs;
  std::chrono::steady_clock::time_point started;
  uint64_t rows_read = 0;
  uint64_t rows_written = 0;
};

class RunningMerges {
 public:
  // Lists a merge for as long as it lives. What `progress` counts from then on is taken to be the merge's.
  class Listing {
   public:
    Listing(RunningMerges& merges, std::span<const ActivePart> inputs, const Progress& progress);
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;
    ~Listing();

    MergeReport report() const;

   private:
    RunningMerges& merges_;
    const Progress& progress_;
    const MergeReport at_start_;
  };

  std::vector<MergeReport> reports() const;

 private:
  mutable std::mutex mutex_;
  std::list<const Listing*> listings_;
};

}  // namespace varve
