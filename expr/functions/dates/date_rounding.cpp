// Rounding a date or a time down to the start of a period.
#include <algorithm>

#include "expr/functions/arrays/access.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/dates/weeks.h"
#include "expr/functions/families.h"
#include "expr/narrow_range.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

using Unit = IntervalUnit;

struct Period {
  Unit unit;
  int64_t count = 1;
};

int64_t round_down(int64_t value, int64_t step) { return value - floor_modulo(value, step); }

// Days count from 1970, weeks from its first Monday, months from 1900 and years from 0.
int64_t first_day(Period period, int32_t day) {
  constexpr int32_t kFirstMonday = 4;
  if (period.unit == Unit::day) return period.count == 1 ? day : round_down(day, period.count);
  if (period.unit == Unit::week) return kFirstMonday + round_down(day - kFirstMonday, 7 * period.count);
  const CivilDate date = civil_date(day);
  const int64_t origin = period.unit == Unit::year ? 0 : 1900 * 12;
  const int64_t month =
      origin + round_down(date.year * 12 + int64_t{date.month} - 1 - origin, months_in(period.unit) * period.count);
  return month < 0 ? kFirstDay : day_of({static_cast<int32_t>(month / 12), static_cast<uint32_t>(month % 12 + 1), 1});
}

template <typename Round>
BoundFunction round_days(const TimeArgument& time, const Type& result, Round round) {
  const auto kernel = [=](const Batch& batch) {
    const auto to_start = [&, gives_time = batch.result_type.id() >= TypeId::datetime](int32_t day) {
      const int64_t start = round(day);
      return gives_time ? time.zone().start_of_day(static_cast<int32_t>(start)) : start;
    };
    return store_saturating(batch.result_type, map_days(time.days(batch), to_start));
  };
  return {.result_type = result, .kernel = kernel, .monotonicity = time.monotonicity_of_days()};
}

// Hours count from local midnight.
BoundFunction round_hours(const TimeArgument& time, const Type& result, int64_t count) {
  const auto round = [count, &zone = time.zone()](const Moment& moment) {
    if (count == 1) return moment.instant - moment.second_of_day() % 3600;
    const int64_t start = moment.local_seconds - moment.second_of_day() % (3600 * count);
    return start - zone.offset_at(zone.to_instant(start));  // After the gap, if the clocks skipped that hour.
  };
  const auto kernel = [=](const Batch& batch) {
    std::vector<int64_t> starts(batch.rows);
    std::ranges::transform(time.moments(batch), starts.begin(), round);
    return store_saturating(batch.result_type, std::move(starts));
  };
  const bool grows = time.zone().has_fixed_offset() || (count == 1 && time.zone().days_only_advance());
  return {
      .result_type = result, .kernel = kernel, .monotonicity = grows ? Monotonicity::increasing : Monotonicity::none};
}

// As in ClickHouse, so do seconds that make no whole minutes, in a zone that is off the hour such as India's.
bool counts_seconds_from_midnight(Period period, const TimeZone& zone) {
  return period.unit == Unit::second && period.count > 1 && period.count % 60 != 0 && zone.offset_at(0) % 3600 != 0;
}

BoundFunction round_seconds_of_day(const TimeArgument& time, const Type& result, int64_t count) {
  const auto kernel = [=](const Batch& batch) {
    std::vector<int64_t> starts(batch.rows);
    std::ranges::transform(time.moments(batch), starts.begin(), [&](const Moment& moment) {
      const int64_t midnight = time.zone().start_of_day(moment.day());
      return midnight + round_down(moment.instant - midnight, count);
    });
    return store_saturating(batch.result_type, std::move(starts));
  };
  return {.result_type = result, .kernel = kernel, .monotonicity = time.monotonicity_of_days()};
}

// Otherwise minutes and shorter units count from 1970 in UTC.
BoundFunction round_ticks(const TimeArgument& time, const Type& result, Period period) {
  const unsigned from = time.type().scale();
  const unsigned to = result.scale();
  const int64_t step = period.count * (nanoseconds_in(period.unit) / kTicksPerSecond[9 - to]);
  const auto kernel = [=](const Batch& batch) {
    std::vector<int64_t> ticks = time.stored(batch);
    int64_t start = 0;
    for (int64_t& value : ticks) {
      if (from > to) value = floor_divide(value, kTicksPerSecond[from - to]);
      if (from < to) value *= kTicksPerSecond[to - from];
      // Neighbours tend to share a period, which spares the division.
      if (value < start || static_cast<uint64_t>(value - start) >= static_cast<uint64_t>(step))
        start = round_down(value, step);
      value = start;
    }
    return store_saturating(batch.result_type, std::move(ticks));
  };
  return {.result_type = result,
          .kernel = kernel,
          .monotonicity = from < to ? Monotonicity::none : Monotonicity::increasing};
}

// With `is_extended`, the result has a type that reaches before 1970.
BoundFunction bind_period(const CallSite& call, const TimeArgument& time, Period period, bool is_extended = false) {
  const auto to_first_day = [period](int32_t day) { return first_day(period, day); };
  if (period.unit > Unit::day) return round_days(time, is_extended ? TypeId::date32 : TypeId::date, to_first_day);
  const Type seconds = is_extended ? time.datetime64_type(0) : time.datetime_type();
  if (period.unit == Unit::day) return round_days(time, seconds, to_first_day);
  time.require_time(call);
  if (period.unit == Unit::hour) return round_hours(time, seconds, period.count);
  if (counts_seconds_from_midnight(period, time.zone())) return round_seconds_of_day(time, seconds, period.count);
  return round_ticks(time, period.unit < Unit::second ? time.datetime64_type(scale_for(period.unit)) : seconds, period);
}

Bind bind_start_of(Period period) {
  return [=](CallSite& call) {
    call.require_count(1, 2);
    return bind_period(call, TimeArgument(call, 0, 1), period);
  };
}

// These keep the digits of their argument.
Bind bind_start_of_fraction(Unit unit) {
  return [=](CallSite& call) {
    call.require_count(1, 2);
    call.require(0, call.type(0).id() == TypeId::datetime64, "a DateTime64");
    const TimeArgument time(call, 0, 1);
    return round_ticks(time, time.datetime64_type(std::max(time.type().scale(), scale_for(unit))), {unit});
  };
}

Bind bind_other_day(int64_t (*pick)(int32_t day)) {
  return [=](CallSite& call) {
    call.require_count(1, 2);
    return round_days(TimeArgument(call, 0, 1), TypeId::date, pick);
  };
}

// The origin plus as many whole periods as have passed since, in the argument's own type.
BoundFunction bind_period_from_origin(CallSite& call, Period period) {
  call.require(2, call.type(2).id() == call.type(0).id(), "of the same type as argument 1");
  const TimeArgument time(call, 0, 3);
  if (period.unit < Unit::day) time.require_time(call);
  const unsigned scale = std::max({time.type().scale(), call.type(2).scale(), scale_for(period.unit)});
  if (time.has_time()) {
    const bool is_precise = scale > 0 || time.type().id() == TypeId::datetime64;
    for (const size_t index : {0, 2})
      call.convert(index, is_precise ? time.datetime64_type(scale) : time.datetime_type());
  }
  const ExpressionPtr origin = call.expression(2);
  const std::string unit(interval_unit_name(period.unit));
  const ExpressionPtr elapsed = call.call("age", {make_literal(unit), origin, call.expression(0)});
  const ExpressionPtr rest = call.call("modulo", {elapsed, make_literal(period.count)});
  const ExpressionPtr is_early =
      call.call("throwIf", {call.call("less", {call.expression(0), origin}),
                            make_literal("The origin of toStartOfInterval is after the time. Give an earlier origin")});
  const ExpressionPtr units = call.call("plus", {call.call("minus", {elapsed, rest}), is_early});
  return replace_with(call.call("add" + unit + "s", {origin, units}));
}

// f(time, interval[, origin][, zone]).
BoundFunction bind_start_of_interval(CallSite& call) {
  call.require_count(2, 4);
  call.require(1, call.type(1).id() == TypeId::interval, "an interval");
  const Period period{call.type(1).interval_unit(), call.constant(1).as<int64_t>()};
  if (period.count <= 0 || period.count > INT32_MAX) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The interval of toStartOfInterval must be 1 to {} units, not {}",
                INT32_MAX, period.count);
  }
  if (call.size() == 4 || (call.size() == 3 && !call.type(2).is_string())) return bind_period_from_origin(call, period);
  return bind_period(call, TimeArgument(call, 0, 2), period);
}

BoundFunction bind_date_trunc(CallSite& call) {
  call.require_count(2, 3);
  const TimeArgument time(call, 1, 2);
  const bool is_extended = time.type().id() == TypeId::date32 || time.type().id() == TypeId::datetime64;
  return bind_period(call, time, {unit_argument(call, 0)}, is_extended);
}

// The arguments are ticks of the result's elements: a start, a duration and the size of a slot.
Vector list_slots(const Batch& batch) {
  const RowReader<int64_t> starts(batch[0]);
  const RowReader<int64_t> durations(batch[1]);
  const RowReader<int64_t> sizes(batch[2]);
  VectorBuilder slots(Type::array(TypeId::int64), batch.rows);
  for (size_t row = 0; row < batch.rows; ++row, slots.end_row()) {
    if (sizes[row] <= 0 || durations[row] < 0) {
      throw Error(ErrorCode::ILLEGAL_COLUMN, "timeSlots needs a duration of 0 or more, and slots longer than 0");
    }
    const int64_t first = round_down(starts[row], sizes[row]);
    const Int128 count = (Int128{starts[row]} + durations[row] - first) / sizes[row] + 1;
    require_element_count(slots.elements().size() + count);
    for (int64_t slot = 0; slot < count; ++slot) slots.elements().append(first + slot * sizes[row]);
  }
  const Vector arrays = slots.finish();
  const std::span<const int64_t> ticks = arrays.elements().values<int64_t>();
  return with_elements(arrays, batch.result_type,
                       store_saturating(batch.result_type.element(), {ticks.begin(), ticks.end()}));
}

BoundFunction bind_time_slots(CallSite& call) {
  constexpr unsigned kHalfHour = 1800;
  constexpr unsigned kTickDigits = 18;
  call.require_count(2, 3);
  if (call.size() == 2) call.append(make_literal(kHalfHour));
  const TimeArgument time(call, 0, 3);
  time.require_time(call);
  const unsigned scale = std::max({call.type(0).scale(), call.type(1).scale(), call.type(2).scale()});
  const Type precise = time.datetime64_type(scale);
  call.convert(0, precise);
  for (const size_t index : {1, 2}) {
    call.require_number(index);
    call.convert(index, Type::decimal(kTickDigits, scale));
  }
  const bool is_precise = scale > 0 || time.type().id() == TypeId::datetime64;
  return {
      .result_type = Type::array(is_precise ? precise : time.datetime_type()), .kernel = list_slots, .can_throw = true};
}

}  // namespace

void register_date_rounding(FunctionRegistry& registry) {
  const std::string sample = "toDateTime64('2021-08-19 13:47:29.678', 3, 'UTC')";
  const auto add = [&](const std::string& name, std::string_view target, std::string result, Bind bind) {
    registry.add({.name = name,
                  .summary = fmt::format("Rounds to {}.", target),
                  .example = {fmt::format("{}({})", name, sample), std::move(result)},
                  .bind = std::move(bind)});
  };
  add("toStartOfYear", "the first day of the year", "2021-01-01", bind_start_of({Unit::year}));
  add("toStartOfISOYear", "the first day of the ISO year", "2021-01-04",
      bind_other_day([](int32_t day) -> int64_t { return kIsoWeeks.start_of_year(kIsoWeeks.year_of(day)); }));
  add("toStartOfQuarter", "the first day of the quarter", "2021-07-01", bind_start_of({Unit::quarter}));
  add("toStartOfMonth", "the first day of the month", "2021-08-01", bind_start_of({Unit::month}));
  add("toLastDayOfMonth", "the last day of the month", "2021-08-31", bind_other_day([](int32_t day) -> int64_t {
        const CivilDate date = civil_date(day);
        return day_of({date.year, date.month, days_in_month(date.year, date.month)});
      }));
  add("toMonday", "the Monday of the week", "2021-08-16", bind_start_of({Unit::week}));
  add("toStartOfDay", "the start of the day", "2021-08-19 00:00:00", bind_start_of({Unit::day}));
  add("toStartOfHour", "the start of the hour", "2021-08-19 13:00:00", bind_start_of({Unit::hour}));
  add("timeSlot", "the start of the half hour", "2021-08-19 13:30:00", bind_start_of({Unit::minute, 30}));
  add("toStartOfFifteenMinutes", "the start of the quarter hour", "2021-08-19 13:45:00",
      bind_start_of({Unit::minute, 15}));
  add("toStartOfTenMinutes", "the start of the ten minutes", "2021-08-19 13:40:00", bind_start_of({Unit::minute, 10}));
  add("toStartOfFiveMinutes", "the start of the five minutes", "2021-08-19 13:45:00", bind_start_of({Unit::minute, 5}));
  add("toStartOfMinute", "the start of the minute", "2021-08-19 13:47:00", bind_start_of({Unit::minute}));
  add("toStartOfSecond", "whole seconds", "2021-08-19 13:47:29.000", bind_start_of_fraction(Unit::second));
  add("toStartOfMillisecond", "whole milliseconds", "2021-08-19 13:47:29.678",
      bind_start_of_fraction(Unit::millisecond));
  add("toStartOfMicrosecond", "whole microseconds", "2021-08-19 13:47:29.678000",
      bind_start_of_fraction(Unit::microsecond));
  add("toStartOfNanosecond", "whole nanoseconds", "2021-08-19 13:47:29.678000000",
      bind_start_of_fraction(Unit::nanosecond));
  registry.add({.name = "toStartOfInterval",
                .aliases = {"date_bin", "time_bucket"},
                .ignores_case = true,
                .summary = "Rounds down to a multiple of an interval, counted from an origin if one follows.",
                .example = {"toStartOfInterval(" + sample + ", INTERVAL 20 MINUTE)", "2021-08-19 13:40:00"},
                .bind = bind_start_of_interval});
  registry.add({.name = "dateTrunc",
                .aliases = {"date_trunc"},
                .ignores_case = true,
                .summary = "Rounds down to the start of a named unit.",
                .example = {"dateTrunc('month', toDate('2021-08-19'))", "2021-08-01"},
                .bind = bind_date_trunc});
  registry.add(
      {.name = "timeSlots",
       .summary = "The starts of the slots, of so many seconds or half an hour, that a start and a duration touch.",
       .example = {"timeSlots(toDateTime(90, 'UTC'), 40, 60)", "['1970-01-01 00:01:00','1970-01-01 00:02:00']"},
       .bind = bind_time_slots});
}

}  // namespace varve
