#include "query/engines/expiry_plan.h"

#include <algorithm>

#include "core/error.h"
#include "core/log.h"
#include "storage/merge/expiry.h"

namespace varve {

ExpiryPlan plan_expiry(const MergeTreeBase& table, const TableSchema& schema, std::span<const ActivePart> parts,
                       std::chrono::system_clock::time_point now, const Execution& execution) {
  const int64_t time = table.ttl_time(now);
  if (time == 0 || schema.ttl_rules.empty()) return {};
  ExpiryPlan plan;
  int64_t next = kNever;
  for (const ActivePart& part : parts) {
    try {
      const int64_t due = expiry_merge_time(schema, *part.file->part(), execution);
      if (due <= time) {
        plan.due.insert(part.name);
      } else {
        next = std::min(next, due);
      }
    } catch (...) {
      if (execution.is_cancelled()) return {};
      log::warning("TTL passes over the part {}. {}", part.name.text(), current_error().message());
    }
  }
  if (next == kNever) return plan;
  constexpr int64_t kLongestSleepSeconds = 24 * 3600;  // Timers do not follow a clock that is set.
  const auto wake = std::chrono::system_clock::from_time_t(std::min(next, time + kLongestSleepSeconds));
  plan.next_look = std::chrono::ceil<std::chrono::milliseconds>(wake - now);
  return plan;
}

}  // namespace varve
