// query/engines/merge_selection.h: which parts to merge next, and how much to slow writers down. Pure functions.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace varve {

// A merge's memory grows with the number of its inputs.
inline constexpr size_t kMaxMergeInputs = 32;

struct MergeCandidate {
  std::string_view partition;
  uint64_t bytes = 0;
  bool is_available = true;  // Not if it is being merged, is damaged, or is not here. No merge reaches across it.
};

// The parts [begin, end).
struct MergeRange {
  size_t begin = 0;
  size_t end = 0;
};

struct MergeLimits {
  double min_growth = 4;  // A merge's inputs together weigh at least this many times the heaviest of them.
  uint64_t max_result_bytes = UINT64_MAX;
};

// See merge_pace.h.
inline constexpr MergeLimits kBusyMergeLimits{.min_growth = 16};
inline constexpr MergeLimits kQuietMergeLimits{.min_growth = 1.5};

// `parts` are in the order of their names. A merge always makes its largest input grow by a good factor, so each row is
// rewritten a number of times that is logarithmic in the size of its partition. A crowded partition does not wait for
// more than the usual growth.
std::optional<MergeRange> select_merge(std::span<const MergeCandidate> parts, MergeLimits limits = {});

// The next merge of an OPTIMIZE, whose `parts` are all available and of one partition. The last one takes them all.
MergeRange select_step_to_one_part(std::span<const MergeCandidate> parts);

// How long a writer waits so that merges keep up, given the most parts that any one partition has.
std::chrono::milliseconds insert_delay(size_t parts_in_partition);

// Small parts merge fast, so a pile of them means that merges are behind right now.
inline constexpr uint64_t kSmallPartBytes = 32 << 20;
inline constexpr size_t kFreeSmallParts = 64;

// How long a group of small INSERTs waits, and grows, given the most small parts that any one partition has.
std::chrono::milliseconds group_delay(size_t small_parts_in_partition);

}  // namespace varve
