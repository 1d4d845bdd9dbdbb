#include "query/engines/merge_pace.h"

#include <algorithm>
#include <utility>

namespace varve {
namespace {

using namespace std::chrono_literals;

// A table is busy while it takes more than 4 MB or 64 parts a second, and has done so for about a second.
constexpr uint64_t kBusyBytesPerMicrosecond = 4;
constexpr uint64_t kBytesPerBlock = 64 << 10;
constexpr auto kFreeBurst = 1s;
constexpr auto kLongestBusyAfterLoad = 10s;

constexpr auto kQuietAfter = 60s;

}  // namespace

void MergePace::observe(Totals totals, Time now) {
  const std::optional<Totals> before = std::exchange(seen_, totals);
  if (before && totals.blocks <= before->blocks) return;
  quiet_from_ = now + kQuietAfter;
  if (!before) return;
  const uint64_t bytes = totals.bytes - std::min(totals.bytes, before->bytes);
  const std::chrono::microseconds load((bytes + (totals.blocks - before->blocks) * kBytesPerBlock) /
                                       kBusyBytesPerMicrosecond);
  busy_until_ = std::min<Time>(std::max(busy_until_, now - kFreeBurst) + load, now + kLongestBusyAfterLoad);
}

MergeLimits MergePace::limits(Time now) const {
  if (now < busy_until_) return kBusyMergeLimits;
  return now < quiet_from_ ? MergeLimits() : kQuietMergeLimits;
}

std::optional<std::chrono::milliseconds> MergePace::time_to_change(Time now) const {
  if (now >= quiet_from_) return std::nullopt;
  return std::chrono::ceil<std::chrono::milliseconds>((now < busy_until_ ? busy_until_ : quiet_from_) - now);
}

}  // namespace varve
