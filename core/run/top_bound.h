// core/run/top_bound.h: how ORDER BY ... LIMIT tells a scan which rows can no longer make the result.
//
// Once the sort holds enough rows, it publishes the first sort key of the worst one. A scan may then drop every row,
// and skip every granule, that sorts strictly after that value. The bound only tightens. Thread-safe.
#pragma once

#include <mutex>
#include <optional>

#include "core/vector/sort.h"

namespace varve {

class TopBound {
 public:
  explicit TopBound(SortOrder order) : order_(order) {}

  SortOrder order() const { return order_; }

  // Never NULL or NaN.
  std::optional<Value> get() const;

  // Ignored unless it is tighter than the present bound.
  void offer(const Value& worst_kept);

 private:
  const SortOrder order_;
  mutable std::mutex mutex_;
  std::optional<Value> bound_;
};

}  // namespace varve
