// query/operators/spill/spilled_groups.h: the groups of an aggregation on disk, in the partitions of a GroupStore.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "query/operators/group/group_store.h"
#include "query/operators/group/state_row.h"
#include "query/operators/spill/scratch_file.h"

namespace varve {

class SpilledGroups {
 public:
  SpilledGroups(const KeyLayout& layout, const StateRow& states, const Execution& execution)
      : layout_(layout), states_(states), execution_(execution) {}

  void add(const GroupStore& store);  // Thread-safe.
  bool has_groups() const { return file_.has_value(); }

  // The keys and results. States with one key are merged in the order of their add(). This must outlive the source.
  SourcePtr merge() const;

 private:
  class PartitionMerger;

  const KeyLayout& layout_;
  const StateRow& states_;
  const Execution& execution_;
  std::mutex mutex_;
  std::optional<ScratchFile> file_;
  std::array<std::vector<ScratchBlock>, GroupStore::kPartitions> blocks_;
};

}  // namespace varve
