// core/time/time_zone.h: between instants (seconds since 1970 in UTC) and local seconds (see calendar.h).
//
// A zone is loaded once, never changes and lives as long as the process. Thread-safe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/time/calendar.h"

namespace varve {

class TimeZone {
 public:
  // A zone of the IANA database, such as "Europe/Oslo". Throws BAD_ARGUMENTS.
  static const TimeZone& get(std::string_view name);

  // The zone of types that name none. It is the host's until set_server() names another.
  static const TimeZone& server();
  static void set_server(std::string_view name);  // An empty name is the host's zone.

  const std::string& name() const { return name_; }
  bool has_fixed_offset() const { return periods_.size() == 1; }

  // False for the few zones whose clocks were once set back across midnight.
  bool days_only_advance() const;

  // Seconds east of UTC.
  int32_t offset_at(int64_t instant) const { return period_at(instant)->offset; }
  int64_t to_local(int64_t instant) const { return instant + offset_at(instant); }
  int32_t day_at(int64_t instant) const { return day_of_seconds(to_local(instant)); }

  // A time that the clocks showed twice is its first occurrence. One that they skipped takes the later offset.
  int64_t to_instant(int64_t local) const {
    const Period* period = period_at(local - kSecondsPerDay);
    while (local - period->offset > period->last_instant) ++period;
    return local - period->offset;
  }

  // The first instant of a day, which is not midnight if the clocks skipped that.
  int64_t start_of_day(int32_t day) const;

 private:
  // A stretch of time with one offset. It starts where the one before it ends.
  struct Period {
    int64_t last_instant;
    int32_t offset;
  };

  static constexpr int64_t kTableStart = (kFirstDay - 1) * kSecondsPerDay;
  static constexpr int64_t kTableEnd = (kLastDay + 2) * kSecondsPerDay;
  static constexpr int kBucketBits = 21;  // 24 days, so few buckets hold a change of offset.

  explicit TimeZone(std::string name);

  const Period* period_at(int64_t instant) const {
    const int64_t bucket = (std::clamp(instant, kTableStart, kTableEnd) - kTableStart) >> kBucketBits;
    const Period* period = &periods_[first_period_of_bucket_[bucket]];
    while (instant > period->last_instant) ++period;
    return period;
  }

  std::string name_;
  std::vector<Period> periods_;  // The last one never ends.
  std::vector<uint16_t> first_period_of_bucket_;
};

}  // namespace varve
