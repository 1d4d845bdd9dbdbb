// expr/functions/dates/time_argument.h: an argument of any of the four date and time types, with its zone.
//
// It brings a batch to one common form, so that each function is written and compiled once, not for each type.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/time/time_zone.h"
#include "expr/function.h"

namespace varve {

struct Moment {
  int64_t instant = 0;
  int64_t local_seconds = 0;
  int64_t nanoseconds = 0;

  int32_t day() const { return day_of_seconds(local_seconds); }
  uint32_t second_of_day() const { return floor_modulo(local_seconds, kSecondsPerDay); }
};

class TimeArgument {
 public:
  // The argument at `zone_index`, if the call has that many, is the constant name of a zone to use.
  TimeArgument(const CallSite& call, size_t index, size_t zone_index);

  const Type& type() const { return type_; }
  const TimeZone& zone() const { return *zone_; }
  bool has_time() const { return type_.id() >= TypeId::datetime; }
  void require_time(const CallSite& call) const;

  // For results, which keep the zone.
  Type datetime_type() const { return Type::datetime(zone_name_); }
  Type datetime64_type(unsigned scale) const { return Type::datetime64(scale, zone_name_); }

  // Of any function that does not decrease with the day.
  Monotonicity monotonicity_of_days() const;

  // One for each row of the batch. A date's time is the start of its day.
  std::vector<int64_t> stored(const Batch& batch) const;
  std::vector<int32_t> days(const Batch& batch) const;
  std::vector<uint32_t> seconds_of_day(const Batch& batch) const;
  std::vector<Moment> moments(const Batch& batch) const;

 private:
  template <typename Result, typename Pick>
  std::vector<Result> from_moments(const Batch& batch, Pick pick) const;
  bool is_utc_datetime(const Batch& batch) const;

  size_t index_;
  Type type_;
  int64_t ticks_per_second_ = 1;
  std::string zone_name_;
  const TimeZone* zone_;
};

// A vector of an integer, date or time type, from values in its stored form.
Vector store_wrapping(const Type& type, const std::vector<int64_t>& values);
Vector store_saturating(const Type& type, std::vector<int64_t> values);

// From optional constant arguments at `index`: a zone's name, or else ''; and a scale, followed by such a name.
std::string zone_argument(const CallSite& call, size_t index);
Type datetime64_arguments(const CallSite& call, size_t index);

// A unit that is named by a constant argument: 'day', 'days' or 'dd'.
IntervalUnit unit_argument(const CallSite& call, size_t index);

// Of the units up to a week, and of those from a month on.
int64_t nanoseconds_in(IntervalUnit unit);
int64_t months_in(IntervalUnit unit);

// The least scale of DateTime64 that holds a unit.
unsigned scale_for(IntervalUnit unit);

inline constexpr int64_t kNanosecondsPerSecond = kTicksPerSecond[9];

}  // namespace varve
