// core/time/calendar.h: the Gregorian calendar, without time zones.
//
// A "day" counts days since 1970-01-01. "Local seconds" count what a wall clock shows, as if it were in UTC.
// Results are exact for the years -30000 to 30000; beyond them they are wrong but harmless.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace varve {

inline constexpr int64_t kSecondsPerDay = 86400;

inline constexpr std::array<std::string_view, 12> kMonthNames = {"January",   "February", "March",    "April",
                                                                 "May",       "June",     "July",     "August",
                                                                 "September", "October",  "November", "December"};
inline constexpr std::array<std::string_view, 7> kWeekdayNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                                  "Friday", "Saturday", "Sunday"};

struct CivilDate {
  int32_t year = 1970;
  uint32_t month = 1;
  uint32_t day = 1;
};

// Both round toward the past. `divisor` is positive.
constexpr int64_t floor_divide(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0); }
constexpr int64_t floor_modulo(int64_t value, int64_t divisor) {
  return value - floor_divide(value, divisor) * divisor;
}

constexpr bool is_leap_year(int32_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

constexpr uint32_t days_in_month(int32_t year, uint32_t month) {
  return month == 2 ? 28 + is_leap_year(year) : 30 + ((month + month / 8) & 1);
}

// The two conversions count years from March, which puts the leap day last, and from a year far enough back that
// every quantity is unsigned. With no branch and no table, loops over them vectorize.
inline constexpr uint32_t kCalendarShiftYears = 82 * 400;
inline constexpr uint32_t kCalendarShiftDays = 82 * 146097 + 719468;

// A day of the month past its end runs on into the next month.
constexpr int32_t day_of(CivilDate date) {
  const uint32_t before_march = date.month <= 2;
  const uint32_t year = date.year + kCalendarShiftYears - before_march;
  const uint32_t month = date.month + 12 * before_march - 3;
  const uint32_t days_before_year = year * 365 + year / 4 - year / 100 + year / 400;
  return static_cast<int32_t>(days_before_year + (153 * month + 2) / 5 + date.day - 1 - kCalendarShiftDays);
}

constexpr CivilDate civil_date(int32_t day) {
  const uint32_t quarter_days = 4 * (day + kCalendarShiftDays) + 3;
  const uint32_t century = quarter_days / 146097;
  const uint32_t in_century = quarter_days % 146097 | 3;
  const uint32_t day_of_year = in_century % 1461 / 4;
  const uint32_t month = (5 * day_of_year + 2) / 153;
  const uint32_t after_december = month >= 10;
  return {.year = static_cast<int32_t>(100 * century + in_century / 1461 + after_december - kCalendarShiftYears),
          .month = month + 3 - 12 * after_december,
          .day = day_of_year - (153 * month + 2) / 5 + 1};
}

// The range of Date32.
inline constexpr int32_t kFirstDay = day_of({1900, 1, 1});
inline constexpr int32_t kLastDay = day_of({2299, 12, 31});

// The range of DateTime64, where its ticks reach that far.
inline constexpr int64_t kFirstSecond = day_of({0, 1, 1}) * kSecondsPerDay;
inline constexpr int64_t kLastSecond = day_of({10000, 1, 1}) * kSecondsPerDay - 1;

// The ticks of a DateTime64 in one second, by its scale.
inline constexpr std::array<int64_t, 10> kTicksPerSecond = {1,       10,        100,        1'000,       10'000,
                                                            100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

constexpr int32_t day_of_seconds(int64_t local_seconds) {
  return static_cast<int32_t>(floor_divide(local_seconds, kSecondsPerDay));
}

// 1 for Monday to 7 for Sunday.
constexpr uint32_t weekday(int32_t day) { return (day + kCalendarShiftDays + 2) % 7 + 1; }

// The same day of another month, or that month's last day.
constexpr int32_t add_months(int32_t day, int64_t months) {
  const CivilDate from = civil_date(day);
  const int64_t index = int64_t{from.year} * 12 + from.month - 1 + months;
  const auto year = static_cast<int32_t>(floor_divide(index, 12));
  const auto month = static_cast<uint32_t>(floor_modulo(index, 12) + 1);
  return day_of({year, month, std::min(from.day, days_in_month(year, month))});
}

}  // namespace varve
