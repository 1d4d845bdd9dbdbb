// Moving a date or a time by some units, and counting the units between two.
#include <algorithm>
#include <functional>
#include <tuple>

#include "core/text/strings.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/narrow_range.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

using Unit = IntervalUnit;

// Days and longer units keep the time on the wall clock; shorter ones are elapsed time.
class Shift {
 public:
  Shift(TimeArgument time, Unit unit, int64_t sign) : time_(std::move(time)), unit_(unit), sign_(sign) {}

  Type result_type() const {
    const Type& type = time_.type();
    if (!time_.has_time() && unit_ >= Unit::day) return type;
    const unsigned scale = std::max(type.id() == TypeId::date32 ? 3 : type.scale(), scale_for(unit_));
    return scale > 0 || type.id() == TypeId::datetime64 ? time_.datetime64_type(scale) : time_.datetime_type();
  }

  // Nanoseconds reach only from 1677 to 2262.
  bool can_overflow() const { return unit_ == Unit::nanosecond || time_.type().scale() == 9; }

  Vector operator()(const Batch& batch) const {
    const Type& result = batch.result_type;
    if (result.id() < TypeId::datetime) return store_wrapping(result, moved_days(batch));
    const bool is_elapsed_time = unit_ < Unit::day || (unit_ < Unit::month && time_.zone().has_fixed_offset());
    const bool keeps_ticks = time_.has_time() && result.scale() == time_.type().scale() && !can_overflow();
    return store_wrapping(result, is_elapsed_time && keeps_ticks ? moved_ticks(batch) : moved_moments(batch));
  }

 private:
  int32_t move_day(int32_t day, int64_t count) const {
    if (unit_ >= Unit::month) return add_months(day, sign_ * count * months_in(unit_));
    return static_cast<int32_t>(day + sign_ * count * (unit_ == Unit::week ? 7 : 1));
  }

  std::vector<int64_t> moved_days(const Batch& batch) const {
    const std::vector<int32_t> days = time_.days(batch);
    const RowReader<int64_t> counts(batch[1]);
    if (batch[1].is_constant()) return map_days(days, [&](int32_t day) { return move_day(day, counts[0]); });
    std::vector<int64_t> moved(batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) moved[row] = move_day(days[row], counts[row]);
    return moved;
  }

  std::vector<int64_t> moved_ticks(const Batch& batch) const {
    const RowReader<int64_t> counts(batch[1]);
    const int64_t step = sign_ * (nanoseconds_in(unit_) / kTicksPerSecond[9 - time_.type().scale()]);
    std::vector<int64_t> ticks = time_.stored(batch);
    for (size_t row = 0; row < batch.rows; ++row) ticks[row] += counts[row] * step;
    return ticks;
  }

  std::vector<int64_t> moved_moments(const Batch& batch) const {
    const RowReader<int64_t> counts(batch[1]);
    const int64_t per_second = kTicksPerSecond[batch.result_type.scale()];
    const int64_t nanoseconds_per_tick = kNanosecondsPerSecond / per_second;
    const int64_t ticks_per_unit = unit_ < Unit::day ? nanoseconds_in(unit_) / nanoseconds_per_tick : 0;
    const std::vector<Moment> moments = time_.moments(batch);
    const std::vector<int64_t> days = unit_ < Unit::day ? std::vector<int64_t>() : moved_days(batch);
    std::vector<int64_t> results(batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) {
      const Moment& moment = moments[row];
      const int64_t instant =
          days.empty() ? moment.instant : time_.zone().to_instant(days[row] * kSecondsPerDay + moment.second_of_day());
      const int64_t fraction = per_second == 1 ? 0 : moment.nanoseconds / nanoseconds_per_tick;
      const Int128 ticks = Int128{instant} * per_second + fraction + Int128{sign_ * counts[row]} * ticks_per_unit;
      results[row] = static_cast<int64_t>(ticks);
      if (results[row] != ticks && can_overflow()) {
        throw Error(ErrorCode::DECIMAL_OVERFLOW, "The moved time does not fit {}. Use fewer digits of a second",
                    batch.result_type.name());
      }
    }
    return results;
  }

  TimeArgument time_;
  Unit unit_;
  int64_t sign_;
};

Bind bind_shift(Unit unit, int64_t sign) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(2, 3);
    if (call.type(0).is_string()) call.convert(0, Type::datetime64(3, zone_argument(call, 2)));
    const TimeArgument time(call, 0, 2);
    if (unit < Unit::second) time.require_time(call);
    call.require_number(1);
    call.convert(1, TypeId::int64);
    const Shift shift(time, unit, sign);
    return {.result_type = shift.result_type(), .kernel = shift, .can_throw = shift.can_overflow()};
  };
}

// These number the units from a fixed origin.

int64_t number_of_day(Unit unit, int32_t day) {
  if (unit == Unit::day) return day;
  if (unit == Unit::week) return floor_divide(day + 3, 7);  // 1970 began on a Thursday.
  const CivilDate date = civil_date(day);
  const int64_t month = date.year * 12 + int64_t{date.month};
  return unit == Unit::month ? month : (month - 1) / months_in(unit);
}

int64_t number_of_moment(Unit unit, const Moment& moment, const TimeZone& zone) {
  switch (unit) {
    case Unit::hour: {
      const int32_t offset = zone.offset_at(0);
      return floor_divide(moment.instant + (offset % 3600 == 0 ? 0 : kSecondsPerDay - offset), 3600);
    }
    case Unit::minute: return floor_divide(moment.instant, 60);
    case Unit::second: return moment.instant;
    default: return moment.instant * kTicksPerSecond[scale_for(unit)] + moment.nanoseconds / nanoseconds_in(unit);
  }
}

std::vector<int64_t> unit_numbers(Unit unit, const TimeArgument& time, const Batch& batch) {
  if (unit >= Unit::day) return map_days(time.days(batch), [unit](int32_t day) { return number_of_day(unit, day); });
  if (unit == Unit::second && time.type().id() == TypeId::datetime) return time.stored(batch);
  std::vector<int64_t> numbers(batch.rows);
  std::ranges::transform(time.moments(batch), numbers.begin(),
                         [&](const Moment& moment) { return number_of_moment(unit, moment, time.zone()); });
  return numbers;
}

int64_t whole_units_between(Unit unit, const Moment& from, const Moment& to) {
  if (unit < Unit::month) {
    const int64_t seconds = unit >= Unit::day ? to.local_seconds - from.local_seconds : to.instant - from.instant;
    const Int128 nanoseconds = Int128{seconds} * kNanosecondsPerSecond + to.nanoseconds - from.nanoseconds;
    return static_cast<int64_t>(nanoseconds / nanoseconds_in(unit));
  }
  const CivilDate first = civil_date(from.day());
  const CivilDate last = civil_date(to.day());
  const int64_t months = (last.year - first.year) * 12 + int64_t{last.month} - first.month;
  const auto in_month = std::tuple(last.day, to.second_of_day(), to.nanoseconds) <=>
                        std::tuple(first.day, from.second_of_day(), from.nanoseconds);
  return (months - (months > 0 && in_month < 0) + (months < 0 && in_month > 0)) / months_in(unit);
}

// On the clock of `from`, since hours start at other instants in a zone such as India's.
int64_t hour_boundaries_between(const Moment& from, const Moment& to) {
  const int64_t offset = from.local_seconds - from.instant;
  return floor_divide(to.instant + offset, 3600) - floor_divide(from.local_seconds, 3600);
}

Bind bind_difference(bool counts_whole_units) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(3, 4);
    const Unit unit = unit_argument(call, 0);
    const TimeArgument from(call, 1, 3);
    const TimeArgument to(call, 2, 3);
    const auto kernel = [=](const Batch& batch) {
      Vector result = Vector::allocate(batch.result_type, batch.rows);
      int64_t* const counts = result.mutable_values<int64_t>().data();
      if (counts_whole_units) {
        std::ranges::transform(from.moments(batch), to.moments(batch), counts,
                               std::bind_front(whole_units_between, unit));
      } else if (unit == Unit::hour) {
        std::ranges::transform(from.moments(batch), to.moments(batch), counts, hour_boundaries_between);
      } else {
        std::ranges::transform(unit_numbers(unit, to, batch), unit_numbers(unit, from, batch), counts, std::minus());
      }
      return result;
    };
    return {.result_type = TypeId::int64, .kernel = kernel};
  };
}

// As in ClickHouse, a DateTime64 before 1970 counts back from the top: of 16 bits for days and weeks, or else of 32.
int64_t wrap_negative(Unit unit, int64_t number) {
  if (number >= 0) return number;
  if (unit == Unit::week) return static_cast<uint16_t>(number + 1);  // Weeks are rounded towards zero.
  return unit == Unit::day ? static_cast<uint16_t>(number) : static_cast<uint32_t>(number);
}

Bind bind_unit_number(Unit unit) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1, 2);
    const TimeArgument time(call, 0, 1);
    const bool wraps = time.type().id() == TypeId::datetime64;
    const auto kernel = [=](const Batch& batch) {
      std::vector<int64_t> numbers = unit_numbers(unit, time, batch);
      if (wraps) std::ranges::transform(numbers, numbers.begin(), std::bind_front(wrap_negative, unit));
      return store_saturating(batch.result_type, std::move(numbers));
    };
    return {.result_type = unit == Unit::year ? TypeId::uint16 : TypeId::uint32,
            .kernel = kernel,
            .monotonicity = wraps ? Monotonicity::none : time.monotonicity_of_days()};
  };
}

BoundFunction bind_checked_timestamp(CallSite& call) {
  const auto kernel = [time = TimeArgument(call, 0, 1)](const Batch& batch) {
    Vector result = Vector::allocate(batch.result_type, batch.rows);
    std::ranges::transform(time.moments(batch), result.mutable_values<uint32_t>().begin(), [](const Moment& moment) {
      if (std::in_range<uint32_t>(moment.instant)) return static_cast<uint32_t>(moment.instant);
      throw Error(ErrorCode::DECIMAL_OVERFLOW, "The timestamp {} does not fit a UInt32. Use toUnixTimestamp64Second",
                  moment.instant);
    });
    return result;
  };
  return {.result_type = TypeId::uint32, .kernel = kernel, .can_throw = true};
}

BoundFunction bind_unix_timestamp(CallSite& call) {
  call.require_count(1, 2);
  if (call.type(0).is_string()) call.convert(0, Type::datetime(zone_argument(call, 1)));
  if (call.type(0).is_number()) return replace_with(call.call("toUInt32", {call.expression(0)}));
  if (call.type(0).id() == TypeId::datetime64) return bind_checked_timestamp(call);
  return bind_unit_number(Unit::second)(call);
}

Bind bind_operator(const char* name) {
  return [=](CallSite& call) {
    call.require_count(2);
    return replace_with(call.call(name, call.expressions()));
  };
}

BoundFunction bind_time_diff(CallSite& call) {
  call.require_count(2);
  return replace_with(call.call("dateDiff", {make_literal("second"), call.expression(0), call.expression(1)}));
}

struct UnitExample {
  Unit unit;
  const char* later;
  const char* earlier;
  const char* number;
};

constexpr UnitExample kExamples[] = {
    {Unit::nanosecond, "2021-03-31 12:00:00.000000001", "2021-03-31 11:59:59.999999999"},
    {Unit::microsecond, "2021-03-31 12:00:00.000001", "2021-03-31 11:59:59.999999"},
    {Unit::millisecond, "2021-03-31 12:00:00.001", "2021-03-31 11:59:59.999"},
    {Unit::second, "2021-03-31 12:00:01", "2021-03-31 11:59:59", "1617192000"},
    {Unit::minute, "2021-03-31 12:01:00", "2021-03-31 11:59:00", "26953200"},
    {Unit::hour, "2021-03-31 13:00:00", "2021-03-31 11:00:00", "449220"},
    {Unit::day, "2021-04-01 12:00:00", "2021-03-30 12:00:00", "18717"},
    {Unit::week, "2021-04-07 12:00:00", "2021-03-24 12:00:00", "2674"},
    {Unit::month, "2021-04-30 12:00:00", "2021-02-28 12:00:00", "24255"},
    {Unit::quarter, "2021-06-30 12:00:00", "2020-12-31 12:00:00", "8084"},
    {Unit::year, "2022-03-31 12:00:00", "2020-03-31 12:00:00", "2021"},
};

void register_unit(FunctionRegistry& registry, const UnitExample& example) {
  constexpr const char* kSample = "toDateTime('2021-03-31 12:00:00', 'UTC')";
  const std::string unit(interval_unit_name(example.unit));
  registry.add({.name = "add" + unit + "s",
                .summary = fmt::format("Moves forward by a number of {}s.", to_lower(unit)),
                .example = {fmt::format("add{}s({}, 1)", unit, kSample), example.later},
                .bind = bind_shift(example.unit, 1)});
  registry.add({.name = "subtract" + unit + "s",
                .summary = fmt::format("Moves back by a number of {}s.", to_lower(unit)),
                .example = {fmt::format("subtract{}s({}, 1)", unit, kSample), example.earlier},
                .bind = bind_shift(example.unit, -1)});
  if (example.number == nullptr) return;
  registry.add({.name = "toRelative" + unit + "Num",
                .summary = fmt::format("The number of the {}, counted from a fixed point in the past.", to_lower(unit)),
                .example = {fmt::format("toRelative{}Num({})", unit, kSample), example.number},
                .bind = bind_unit_number(example.unit)});
}

}  // namespace

void register_date_arithmetic(FunctionRegistry& registry) {
  for (const UnitExample& example : kExamples) register_unit(registry, example);
  registry.add({.name = "addDate",
                .ignores_case = true,
                .summary = "Adds an interval.",
                .example = {"addDate(toDate('2021-03-31'), INTERVAL 1 DAY)", "2021-04-01"},
                .bind = bind_operator("plus")});
  registry.add({.name = "subDate",
                .ignores_case = true,
                .summary = "Subtracts an interval.",
                .example = {"subDate(toDate('2021-03-31'), INTERVAL 1 DAY)", "2021-03-30"},
                .bind = bind_operator("minus")});
  registry.add({.name = "dateDiff",
                .aliases = {"date_diff", "timestampDiff", "timestamp_diff"},
                .ignores_case = true,
                .summary = "Counts the boundaries of a unit between two times.",
                .example = {"dateDiff('year', toDate('2020-12-31'), toDate('2021-01-01'))", "1"},
                .bind = bind_difference(false)});
  registry.add({.name = "age",
                .ignores_case = true,
                .summary = "Counts the whole units between two times.",
                .example = {"age('year', toDate('2020-12-31'), toDate('2021-01-01'))", "0"},
                .bind = bind_difference(true)});
  registry.add({.name = "toUnixTimestamp",
                .summary = "The seconds since 1970 in UTC.",
                .example = {"toUnixTimestamp('2021-03-31 12:00:00', 'UTC')", "1617192000"},
                .bind = bind_unix_timestamp});
  registry.add({.name = "timeDiff",
                .summary = "The seconds from one time to another.",
                .example = {"timeDiff(toDateTime(10), toDateTime(70))", "60"},
                .bind = bind_time_diff});
}

}  // namespace varve
