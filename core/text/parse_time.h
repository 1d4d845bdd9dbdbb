// core/text/parse_time.h: dates and times from text.
//
// It reads ISO 8601, RFC 822, Unix time in seconds to nanoseconds, 20200807, 2020/8/7, 7 Aug 2020 3:04 PM and the like.
#pragma once

#include <optional>
#include <string_view>

#include "core/text/text_rules.h"
#include "core/time/time_zone.h"

namespace varve {

struct WrittenTime {
  int64_t local_seconds = 0;
  uint32_t nanoseconds = 0;
  std::optional<int32_t> utc_offset;  // Of a text that fixes one, as Unix time does.
  bool is_partial = false;            // The year, month or day was missing and is that of 2000-01-01.

  int64_t instant(const TimeZone& zone) const {
    return utc_offset ? local_seconds - *utc_offset : zone.to_instant(local_seconds);
  }

  // As a DateTime64, if it has the range.
  std::optional<int64_t> ticks(const TimeZone& zone, unsigned scale) const;
};

ParseStatus parse_time(std::string_view text, const TextRules& rules, WrittenTime& time);

// 1 to 12 for a month's English name, or for its first three or more letters; else 0.
uint32_t month_by_name(std::string_view word);

// Whether it is like 44060.6, which is how a spreadsheet saves a time in a cell with no date format.
bool may_count_days(std::string_view text);

}  // namespace varve
