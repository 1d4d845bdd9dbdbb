// query/engines/merge_pace.h: how eagerly a table merges, by how much it has been given lately.
//
// Under a heavy load only wide merges are worth their CPU, since each row will be merged again. A table at rest has
// time to spare, so it merges as few as two parts. Pure, and not thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "query/engines/merge_selection.h"

namespace varve {

class MergePace {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Totals {
    uint64_t blocks = 0;  // All that were ever inserted.
    uint64_t bytes = 0;   // Of the present parts.
  };

  void observe(Totals totals, Time now);

  MergeLimits limits(Time now) const;

  // Until limits() changes if nothing more is inserted. Nothing once the table is at rest.
  std::optional<std::chrono::milliseconds> time_to_change(Time now) const;

 private:
  std::optional<Totals> seen_;
  Time busy_until_;
  Time quiet_from_;
};

}  // namespace varve
