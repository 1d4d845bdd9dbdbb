#include "query/engines/merge_selection.h"

#include <algorithm>
#include <limits>

namespace varve {
namespace {

// What handling one more file costs, as bytes. It makes all tiny parts look alike.
constexpr uint64_t kBytesPerPart = 256 << 10;

constexpr size_t kCrowdedParts = 48;
constexpr size_t kMaxDelayMilliseconds = 1000;

// For the partition that `parts` start with.
double needed_growth(std::span<const MergeCandidate> parts, MergeLimits limits) {
  size_t available = 0;
  for (size_t i = 0; i < parts.size() && parts[i].partition == parts[0].partition; ++i)
    available += parts[i].is_available;
  return available < kCrowdedParts ? limits.min_growth : std::min(limits.min_growth, MergeLimits().min_growth);
}

}  // namespace

// Of the ranges that grow enough, takes the one that writes the fewest bytes for each part that it gets rid of.
std::optional<MergeRange> select_merge(std::span<const MergeCandidate> parts, MergeLimits limits) {
  std::optional<MergeRange> best;
  double best_cost = std::numeric_limits<double>::max();
  double growth = 0;
  for (size_t begin = 0; begin < parts.size(); ++begin) {
    if (begin == 0 || parts[begin].partition != parts[begin - 1].partition) {
      growth = needed_growth(parts.subspan(begin), limits);
    }
    uint64_t total = 0;
    uint64_t heaviest = 0;
    for (size_t last = begin; last < std::min(parts.size(), begin + kMaxMergeInputs); ++last) {
      const MergeCandidate& part = parts[last];
      total += part.bytes + kBytesPerPart;
      heaviest = std::max(heaviest, part.bytes + kBytesPerPart);
      if (!part.is_available || part.partition != parts[begin].partition || total > limits.max_result_bytes) break;
      if (total < growth * heaviest) continue;
      const double cost = static_cast<double>(total) / static_cast<double>(last - begin);
      if (cost < best_cost) {
        best_cost = cost;
        best = MergeRange{begin, last + 1};
      }
    }
  }
  return best;
}

// Merges no more parts than it must to leave one last merge, and the lightest neighbours at that.
MergeRange select_step_to_one_part(std::span<const MergeCandidate> parts) {
  if (parts.size() <= kMaxMergeInputs) return {0, parts.size()};
  const size_t width = std::min(kMaxMergeInputs, parts.size() - kMaxMergeInputs + 1);
  size_t best = 0;
  uint64_t least = std::numeric_limits<uint64_t>::max();
  uint64_t total = 0;
  for (size_t last = 0; last < parts.size(); ++last) {
    total += parts[last].bytes;
    if (last >= width) total -= parts[last - width].bytes;
    if (last + 1 >= width && total < least) {
      least = total;
      best = last + 1 - width;
    }
  }
  return {best, best + width};
}

std::chrono::milliseconds insert_delay(size_t parts_in_partition) {
  constexpr size_t kFreeParts = 200;
  const size_t excess = parts_in_partition - std::min(parts_in_partition, kFreeParts);
  return std::chrono::milliseconds(std::min(excess, kMaxDelayMilliseconds));
}

std::chrono::milliseconds group_delay(size_t small_parts_in_partition) {
  const size_t excess = small_parts_in_partition - std::min(small_parts_in_partition, kFreeSmallParts);
  return std::chrono::milliseconds(std::min(excess * excess / 3, kMaxDelayMilliseconds));
}

}  // namespace varve
