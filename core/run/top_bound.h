// core/run/top_bound.h: how ORDER BY ... LIMIT tells a scan which rows can no longer make the result.
//
// Once the sort holds enough rows, it publishes the first two sort keys of the worst one. A scan may then drop every
// row, and skip every granule, that sorts strictly after those. The bound only tightens. Thread-safe.
#pragma once

#include <mutex>
#include <optional>

#include "core/vector/sort.h"

namespace varve {

// Values of the first sort key and of the second, which settles ties. NULL stands for one that is not known.
struct TopKeys {
  Value first;
  Value second;
};

class TopBound {
 public:
  explicit TopBound(SortOrder order, SortOrder second_order = {}) : order_(order), second_order_(second_order) {}

  SortOrder order() const { return order_; }
  SortOrder second_order() const { return second_order_; }

  // The first is never NULL, and neither is NaN.
  std::optional<TopKeys> get() const;

  // Ignored unless it is tighter than the present bound.
  void offer(TopKeys worst_kept);

 private:
  const SortOrder order_;
  const SortOrder second_order_;
  mutable std::mutex mutex_;
  std::optional<TopKeys> bound_;
};

// Below zero if `left` comes first in `order`. Neither is NULL.
int compare_in_order(const Value& left, const Value& right, SortOrder order);

}  // namespace varve
