// expr/functions/dates/weeks.h: the ways to number weeks, which go by MySQL's modes 0 to 9.
#pragma once

#include "core/time/calendar.h"

namespace varve {

struct WeekMode {
  static constexpr unsigned kIso = 3;

  constexpr explicit WeekMode(unsigned mode)
      : starts_on_monday(mode & 1),
        crosses_years((mode & 2) != 0 || mode >= 8),
        least_days_in_first_week(mode >= 8 ? 1 : (starts_on_monday == ((mode & 4) != 0) ? 7 : 4)) {}

  constexpr int32_t start_of_week(int32_t day) const { return day - (weekday(day) - starts_on_monday) % 7; }
  constexpr int32_t start_of_year(int32_t year) const {
    return start_of_week(day_of({year, 1, 1}) + least_days_in_first_week - 1);
  }

  // The year that a day's week counts in.
  constexpr int32_t year_of(int32_t day) const {
    const int32_t year = civil_date(day).year;
    return crosses_years ? year - (day < start_of_year(year)) + (day >= start_of_year(year + 1)) : year;
  }
  constexpr uint32_t week_of(int32_t day) const { return (day - start_of_year(year_of(day)) + 7) / 7; }

  bool starts_on_monday;
  bool crosses_years;  // Otherwise the days before week 1 are week 0.
  int32_t least_days_in_first_week;
};

inline constexpr WeekMode kIsoWeeks(WeekMode::kIso);

constexpr uint32_t day_of_year(int32_t day) { return day - day_of({civil_date(day).year, 1, 1}) + 1; }
constexpr uint32_t quarter_of(int32_t day) { return (civil_date(day).month + 2) / 3; }

}  // namespace varve
