// The fields of a date or a time, as numbers.
#include "core/simd.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/dates/weeks.h"
#include "expr/functions/families.h"
#include "expr/narrow_range.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

constexpr uint16_t year(int32_t day) { return civil_date(day).year; }
constexpr uint8_t quarter(int32_t day) { return quarter_of(day); }
constexpr uint8_t month(int32_t day) { return civil_date(day).month; }
constexpr uint8_t day_of_month(int32_t day) { return civil_date(day).day; }
constexpr uint16_t day_in_year(int32_t day) { return day_of_year(day); }
constexpr uint8_t month_length(int32_t day) { return days_in_month(civil_date(day).year, civil_date(day).month); }
constexpr uint16_t iso_year(int32_t day) { return kIsoWeeks.year_of(day); }
constexpr uint8_t iso_week(int32_t day) { return kIsoWeeks.week_of(day); }
constexpr uint32_t days_since_year_zero(int32_t day) { return day - day_of({0, 1, 1}); }
constexpr uint32_t yyyymm(int32_t day) { return civil_date(day).year * 100 + civil_date(day).month; }
constexpr uint32_t yyyymmdd(int32_t day) { return yyyymm(day) * 100 + civil_date(day).day; }

constexpr uint8_t hour(uint32_t second_of_day) { return second_of_day / 3600; }
constexpr uint8_t minute(uint32_t second_of_day) { return second_of_day / 60 % 60; }
constexpr uint8_t second(uint32_t second_of_day) { return second_of_day % 60; }

constexpr uint16_t millisecond(const Moment& moment) { return moment.nanoseconds / 1'000'000; }
constexpr uint32_t microsecond(const Moment& moment) { return moment.nanoseconds / 1000; }
constexpr uint32_t nanosecond(const Moment& moment) { return moment.nanoseconds; }
uint64_t yyyymmddhhmmss(const Moment& moment) {
  const uint32_t time = moment.second_of_day();
  return uint64_t{yyyymmdd(moment.day())} * 1'000'000 + hour(time) * 10'000 + minute(time) * 100 + second(time);
}
constexpr int32_t utc_offset(const Moment& moment) {
  return static_cast<int32_t>(moment.local_seconds - moment.instant);
}

template <auto kField, typename Input, typename Result>
[[gnu::flatten]] VARVE_SIMD void extract_all(const Input* __restrict inputs, size_t rows, Result* __restrict results) {
  for (size_t row = 0; row < rows; ++row) results[row] = kField(inputs[row]);
}

// kInputs is the form of the argument that kField takes.
template <auto kInputs, auto kField>
BoundFunction bind_field(const TimeArgument& time) {
  using Result = decltype(kField({}));
  const auto kernel = [time](const Batch& batch) {
    Vector result = Vector::allocate(batch.result_type, batch.rows);
    extract_all<kField>((time.*kInputs)(batch).data(), batch.rows, result.mutable_values<Result>().data());
    return result;
  };
  return {.result_type = natural_type<Result>(), .kernel = kernel};
}

enum class Course : uint8_t { repeats, grows };

template <auto kField, Course kCourse = Course::repeats>
BoundFunction bind_day_field(CallSite& call) {
  call.require_count(1, 2);
  const TimeArgument time(call, 0, 1);
  BoundFunction bound = bind_field<&TimeArgument::days, kField>(time);
  if (kCourse == Course::grows) bound.monotonicity = time.monotonicity_of_days();
  return bound;
}

template <auto kField, auto kInputs = &TimeArgument::seconds_of_day>
BoundFunction bind_time_field(CallSite& call) {
  call.require_count(1, 2);
  const TimeArgument time(call, 0, 1);
  time.require_time(call);
  return bind_field<kInputs, kField>(time);
}

BoundFunction bind_packed_time(CallSite& call) {
  call.require_count(1, 2);
  return bind_field<&TimeArgument::moments, yyyymmddhhmmss>(TimeArgument(call, 0, 1));
}

// f(time[, mode[, zone]]).
Bind bind_with_mode(TypeId result, int64_t (*field)(int32_t day, unsigned mode)) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1, 3);
    if (call.type(0).is_string()) call.convert(0, Type::datetime64(3, ""));
    const TimeArgument time(call, 0, 2);
    const auto mode = static_cast<uint8_t>(call.size() > 1 ? call.constant_integer(1) : 0);
    const auto kernel = [=](const Batch& batch) {
      const auto of_day = [&](int32_t day) { return field(day, mode); };
      return store_saturating(batch.result_type, map_days(time.days(batch), of_day));
    };
    return {.result_type = result, .kernel = kernel};
  };
}

int64_t day_of_week(int32_t day, unsigned mode) {
  const uint32_t from_zero = (mode & 2) != 0 ? weekday(day) % 7 : weekday(day) - 1;
  return from_zero + (mode % 4 == 0 || mode % 4 == 3);
}

int64_t week(int32_t day, unsigned mode) { return WeekMode(mode).week_of(day); }
int64_t start_of_week(int32_t day, unsigned mode) { return WeekMode(mode).start_of_week(day); }
int64_t last_day_of_week(int32_t day, unsigned mode) { return start_of_week(day, mode) + 6; }

int64_t year_week(int32_t day, unsigned mode) {
  WeekMode weeks(mode);
  weeks.crosses_years = true;
  return weeks.year_of(day) * 100 + weeks.week_of(day);
}

// The alias is the name that MySQL has for it.
void add(FunctionRegistry& registry, const std::string& name, const std::vector<std::string>& aliases,
         std::string summary, std::string result, Bind bind) {
  registry.add({.name = name,
                .aliases = aliases,
                .ignores_case = !aliases.empty(),
                .summary = std::move(summary),
                .example = {name + "(toDateTime('2021-08-19 13:47:29', 'UTC'))", std::move(result)},
                .bind = std::move(bind)});
}

}  // namespace

void register_date_parts(FunctionRegistry& registry) {
  using enum Course;
  add(registry, "toYear", {"YEAR"}, "The year.", "2021", bind_day_field<year, grows>);
  add(registry, "toQuarter", {"QUARTER"}, "The quarter, from 1 to 4.", "3", bind_day_field<quarter>);
  add(registry, "toMonth", {"MONTH"}, "The month, from 1 to 12.", "8", bind_day_field<month>);
  add(registry, "toDayOfMonth", {"DAY", "DAYOFMONTH"}, "The day of the month.", "19", bind_day_field<day_of_month>);
  add(registry, "toDayOfYear", {"DAYOFYEAR"}, "The day of the year, from 1.", "231", bind_day_field<day_in_year>);
  add(registry, "toDaysInMonth", {}, "The number of days in the month.", "31", bind_day_field<month_length>);
  add(registry, "toISOYear", {}, "The year that the ISO week belongs to.", "2021", bind_day_field<iso_year>);
  add(registry, "toISOWeek", {}, "The ISO week, from 1 to 53.", "33", bind_day_field<iso_week>);
  add(registry, "toDaysSinceYearZero", {"TO_DAYS"}, "The days since 0000-01-01.", "738386",
      bind_day_field<days_since_year_zero>);
  add(registry, "toYYYYMM", {}, "The year and month as one number.", "202108", bind_day_field<yyyymm, grows>);
  add(registry, "toYYYYMMDD", {}, "The date as one number.", "20210819", bind_day_field<yyyymmdd, grows>);
  add(registry, "toYYYYMMDDhhmmss", {}, "The date and time as one number.", "20210819134729", bind_packed_time);

  add(registry, "toHour", {"HOUR"}, "The hour, from 0 to 23.", "13", bind_time_field<hour>);
  add(registry, "toMinute", {"MINUTE"}, "The minute of the hour.", "47", bind_time_field<minute>);
  add(registry, "toSecond", {"SECOND"}, "The second of the minute.", "29", bind_time_field<second>);
  add(registry, "toMillisecond", {"MILLISECOND"}, "The millisecond of the second.", "0",
      bind_time_field<millisecond, &TimeArgument::moments>);
  add(registry, "toMicrosecond", {}, "The microsecond of the second.", "0",
      bind_time_field<microsecond, &TimeArgument::moments>);
  add(registry, "toNanosecond", {}, "The nanosecond of the second.", "0",
      bind_time_field<nanosecond, &TimeArgument::moments>);
  add(registry, "timezoneOffset", {"timeZoneOffset"}, "How many seconds the zone is ahead of UTC at that time.", "0",
      bind_time_field<utc_offset, &TimeArgument::moments>);

  add(registry, "toDayOfWeek", {"DAYOFWEEK"}, "1 for Monday to 7 for Sunday; modes 1 to 3 count in other ways.", "4",
      bind_with_mode(TypeId::uint8, day_of_week));
  add(registry, "toWeek", {"week"}, "The week of the year, in one of MySQL's modes.", "33",
      bind_with_mode(TypeId::uint8, week));
  add(registry, "toYearWeek", {"yearweek"}, "The year and the week as one number.", "202133",
      bind_with_mode(TypeId::uint32, year_week));
  add(registry, "toStartOfWeek", {}, "The week's Sunday, or in an odd mode its Monday.", "2021-08-15",
      bind_with_mode(TypeId::date, start_of_week));
  add(registry, "toLastDayOfWeek", {}, "The week's Saturday, or in an odd mode its Sunday.", "2021-08-21",
      bind_with_mode(TypeId::date, last_day_of_week));
}

}  // namespace varve
