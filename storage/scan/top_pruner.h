// storage/scan/top_pruner.h: uses the bound of ORDER BY ... LIMIT to order a scan's morsels and to skip granules.
//
// Immutable and thread-safe.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "storage/scan/scan_plan.h"

namespace varve {

class TopPruner {
 public:
  // Nothing if the request has no bound, or one that says nothing of NULL and NaN where those come first.
  // The request must outlive the pruner.
  static std::optional<TopPruner> make(const ScanRequest& request);

  std::optional<Value> bound() const;  // Of the first key.

  // True of the rows that do not sort after `bound`.
  ExpressionPtr condition(const Value& bound) const;

  // No row of the granule sorts before these values.
  TopKeys best_in(const PlannedGranule& granule) const;

  // Makes `best` hold for one more granule.
  void improve(TopKeys& best, const PlannedGranule& granule) const;

  // Whether every row of the granule sorts after the present bound.
  bool excludes(const PlannedGranule& granule) const;

  // Sorts morsels by their best values.
  template <typename Morsel>
  void put_best_first(std::vector<Morsel>& morsels, std::span<const TopKeys> bests) const {
    std::vector<Morsel> sorted;
    sorted.reserve(morsels.size());
    for (const uint32_t morsel : best_first(bests)) sorted.push_back(morsels[morsel]);
    morsels = std::move(sorted);
  }

 private:
  explicit TopPruner(const ScanRequest& request);

  Value best_in(const PlannedGranule& granule, size_t column, SortOrder order) const;

  // NULL, as a best value that is not known, sorts before all others.
  bool sorts_before(const TopKeys& left, const TopKeys& right) const;
  std::vector<uint32_t> best_first(std::span<const TopKeys> bests) const;

  const ScanRequest& request_;
  std::optional<size_t> second_column_;  // Unless its bounds are of no use.
};

}  // namespace varve
