// Dates and times as text in a layout of the user's.
#include <algorithm>
#include <charconv>
#include <utility>

#include "core/text/strings.h"
#include "expr/functions/dates/joda_layout.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/dates/weeks.h"
#include "expr/functions/families.h"
#include "expr/narrow_range.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// Writes one moment by MySQL's specifiers, or by Joda's.
class TimeFormatter {
 public:
  static constexpr std::string_view kJodaLetters = "aCdDeEGhHkKmMsSwxyYz";

  // The most bytes that a specifier, or a letter of Joda's, gives. No zone has a longer name.
  static constexpr size_t kMostFieldBytes = 64;

  // `out` has room for kMostFieldBytes for each character of the layout.
  TimeFormatter(const Moment& moment, char* out)
      : moment_(moment),
        day_(moment.day()),
        date_(civil_date(day_)),
        second_of_day_(moment.second_of_day()),
        hour_(second_of_day_ / 3600),
        out_(out) {}

  char* end() const { return out_; }

  // What was written is the same throughout each local period of so many seconds. Zero if no such period is known.
  int64_t resolution() const { return resolution_; }

  void write(std::string_view layout) {
    for (size_t i = 0; i < layout.size(); ++i) {
      if (layout[i] != '%') {
        put(layout[i]);
        continue;
      }
      ++i;
      if (i == layout.size() || !(write_date_field(layout[i]) || write_time_field(layout[i]))) {
        throw Error(ErrorCode::BAD_ARGUMENTS, "The layout has the unknown specifier {}. Write a percent sign as %%",
                    quote_string(layout.substr(i - 1, 2)));
      }
    }
  }

  void write(const JodaLayout& layout, const TimeZone& zone) {
    for (const auto& [letter, count, text] : layout) {
      switch (letter) {
        case '\0': put(text); break;
        case 'a': write("%p"); break;
        case 'E': write(count < 4 ? "%a" : "%W"); break;
        case 'G': put(count < 4 ? "AD" : "Anno Domini"); break;
        case 'M': count < 3 ? write_number(date_.month, count) : write(count == 3 ? "%b" : "%M"); break;
        case 'S':
          write_number(moment_.nanoseconds, 9);
          out_ = count < 9 ? out_ - (9 - count) : std::fill_n(out_, count - 9, '0');
          break;
        case 'y':
        case 'Y': write_number(count == 2 ? date_.year % 100 : date_.year, count); break;
        case 'z': put(zone.name()); break;
        default: write_number(joda_number(letter), count);
      }
    }
  }

 private:
  uint32_t joda_number(char letter) const {
    switch (letter) {
      case 'C': return date_.year / 100;
      case 'd': return date_.day;
      case 'D': return day_of_year(day_);
      case 'e': return weekday(day_);
      case 'h': return (hour_ + 11) % 12 + 1;
      case 'H': return hour_;
      case 'k': return (hour_ + 23) % 24 + 1;
      case 'K': return hour_ % 12;
      case 'm': return second_of_day_ / 60 % 60;
      case 's': return second_of_day_ % 60;
      case 'w': return kIsoWeeks.week_of(day_);
      case 'x': return kIsoWeeks.year_of(day_);
      default: VARVE_UNREACHABLE();
    }
  }

  void put(char letter) { *out_++ = letter; }
  void put(std::string_view text) { out_ = std::ranges::copy(text, out_).out; }

  // With leading zeros up to `digits`.
  void write_number(uint64_t value, size_t digits) {
    if (digits == 2 && value < 100) return write_pair(value);
    if (digits == 4 && value < 10000) {
      write_pair(value / 100);
      return write_pair(value % 100);
    }
    std::array<char, 20> text;
    const std::string_view number(text.begin(), std::to_chars(text.begin(), text.end(), value).ptr);
    out_ = std::fill_n(out_, digits - std::min(digits, number.size()), '0');
    put(number);
  }

  void write_pair(uint32_t value) {
    char* const pair = std::exchange(out_, out_ + 2);
    pair[0] = static_cast<char>('0' + value / 10);
    pair[1] = static_cast<char>('0' + value % 10);
  }

  bool write_date_field(char specifier) {
    switch (specifier) {
      case 'a': put(kWeekdayNames[weekday(day_) - 1].substr(0, 3)); break;
      case 'b': put(kMonthNames[date_.month - 1].substr(0, 3)); break;
      case 'c':
      case 'm': write_number(date_.month, 2); break;
      case 'C': write_number(date_.year / 100, 2); break;
      case 'd': write_number(date_.day, 2); break;
      case 'D': write("%m/%d/%y"); break;
      case 'e': write_number(date_.day, 1); break;
      case 'F': write("%Y-%m-%d"); break;
      case 'g': write_number(kIsoWeeks.year_of(day_) % 100, 2); break;
      case 'G': write_number(kIsoWeeks.year_of(day_), 4); break;
      case 'j': write_number(day_of_year(day_), 3); break;
      case 'M': put(kMonthNames[date_.month - 1]); break;
      case 'Q': write_number(quarter_of(day_), 1); break;
      case 'u': write_number(weekday(day_), 1); break;
      case 'V': write_number(kIsoWeeks.week_of(day_), 2); break;
      case 'w': write_number(weekday(day_) % 7, 1); break;
      case 'W': put(kWeekdayNames[weekday(day_) - 1]); break;
      case 'y': write_number(date_.year % 100, 2); break;
      case 'Y': write_number(date_.year, 4); break;
      default: return false;
    }
    return true;
  }

  // One that stands for others leaves it to those.
  static int64_t resolution_of(char time_specifier) {
    switch (time_specifier) {
      case 'f':
      case 'z': return 0;
      case 's':
      case 'S': return 1;
      case 'i': return 60;
      default: return 3600;
    }
  }

  bool write_time_field(char specifier) {
    resolution_ = std::min(resolution_, resolution_of(specifier));
    switch (specifier) {
      case 'f': write_number(moment_.nanoseconds / 1000, 6); break;
      case 'h':
      case 'I':
      case 'l': write_number((hour_ + 11) % 12 + 1, 2); break;
      case 'H':
      case 'k': write_number(hour_, 2); break;
      case 'i': write_number(second_of_day_ / 60 % 60, 2); break;
      case 'p': put(hour_ < 12 ? "AM" : "PM"); break;
      case 'r': write("%h:%i %p"); break;
      case 'R': write("%H:%i"); break;
      case 's':
      case 'S': write_number(second_of_day_ % 60, 2); break;
      case 'T': write("%H:%i:%S"); break;
      case 'z': write_offset(); break;
      case 'n': put('\n'); break;
      case 't': put('\t'); break;
      case '%': put('%'); break;
      default: return false;
    }
    return true;
  }

  void write_offset() {
    const int64_t minutes = (moment_.local_seconds - moment_.instant) / 60;
    put(minutes < 0 ? '-' : '+');
    write_number(std::abs(minutes) / 60 * 100 + std::abs(minutes) % 60, 4);
  }

  const Moment& moment_;
  const int32_t day_;
  const CivilDate date_;
  const uint32_t second_of_day_;
  const uint32_t hour_;
  char* out_;
  int64_t resolution_ = kSecondsPerDay;
};

// `write(moment, out)` gives the text, for which it may use `room` bytes at `out`.
template <typename Write>
Vector write_moments(std::span<const Moment> moments, size_t room, const Write& write) {
  VectorBuilder result(TypeId::string, moments.size());
  const Buffer scratch = Buffer::allocate(room);
  for (const Moment& moment : moments) result.append_string(write(moment, scratch.data()));
  return result.finish();
}

// For each row, how many periods of so many seconds its local time is from 1970.
Vector local_periods(const TimeArgument& time, int64_t seconds, const Batch& batch) {
  Vector periods = Vector::allocate(TypeId::int64, batch.rows);
  int64_t* const numbers = periods.mutable_values<int64_t>().data();
  if (seconds == kSecondsPerDay) {
    std::ranges::copy(time.days(batch), numbers);
  } else {
    std::ranges::transform(time.moments(batch), numbers,
                           [seconds](const Moment& moment) { return floor_divide(moment.local_seconds, seconds); });
  }
  return periods;
}

BoundFunction format_as(const TimeArgument& time, const std::string& layout, bool drops_leading_zeros = false) {
  const size_t room = TimeFormatter::kMostFieldBytes * layout.size();
  const Buffer scratch = Buffer::allocate(room);
  const Moment any_moment;
  TimeFormatter trial(any_moment, scratch.data());
  trial.write(layout);  // A bad layout fails now, so no row can.

  const auto write = [=](const Moment& moment, char* out) {
    TimeFormatter formatter(moment, out);
    formatter.write(layout);
    const std::string_view text(out, formatter.end());
    return drops_leading_zeros ? text.substr(std::min(text.find_first_not_of('0'), text.size() - 1)) : text;
  };
  const auto kernel = [=, resolution = trial.resolution()](const Batch& batch) {
    if (resolution == 0) return write_moments(time.moments(batch), room, write);
    return compute_over_range<int64_t>(local_periods(time, resolution, batch), [&](const Vector& periods) {
      std::vector<Moment> starts(periods.size());
      std::ranges::transform(periods.values<int64_t>(), starts.begin(),
                             [&](int64_t period) { return Moment{.local_seconds = period * resolution}; });
      return write_moments(starts, room, write);
    });
  };
  return {.result_type = TypeId::string, .kernel = kernel, .is_costly = true};
}

BoundFunction bind_format(CallSite& call) {
  call.require_count(2, 3);
  return format_as(TimeArgument(call, 0, 2), call.constant_string(1));
}

BoundFunction bind_joda_format(CallSite& call) {
  call.require_count(2, 3);
  const TimeArgument time(call, 0, 2);
  const JodaLayout layout = parse_joda_layout(call.constant_string(1), TimeFormatter::kJodaLetters);
  if (std::ranges::any_of(layout, [](const JodaPiece& piece) { return piece.letter == 'z' && piece.count < 4; })) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "A zone's short name is not implemented. Write zzzz for its full name");
  }
  const size_t room = TimeFormatter::kMostFieldBytes * call.constant_string(1).size();
  const auto kernel = [=](const Batch& batch) {
    return write_moments(time.moments(batch), room, [&](const Moment& moment, char* out) {
      TimeFormatter formatter(moment, out);
      formatter.write(layout, time.zone());
      return std::string_view(out, formatter.end());
    });
  };
  return {.result_type = TypeId::string, .kernel = kernel, .is_costly = true};
}

template <auto kBindFormat>
BoundFunction bind_from_unix_timestamp(CallSite& call) {
  call.require_count(1, 3);
  if (call.size() == 1) return replace_with(call.call("toDateTime", call.expressions()));
  if (call.type(0).is_integer()) call.convert(0, TypeId::datetime);
  return kBindFormat(call);
}

BoundFunction bind_date_name(CallSite& call) {
  static constexpr std::pair<std::string_view, const char*> kLayouts[] = {
      {"year", "%Y"}, {"quarter", "%Q"}, {"month", "%M"}, {"week", "%V"},   {"dayofyear", "%j"},
      {"day", "%d"},  {"weekday", "%W"}, {"hour", "%H"},  {"minute", "%i"}, {"second", "%S"}};
  call.require_count(2, 3);
  const std::string part = call.constant_string(0);
  for (const auto& [name, layout] : kLayouts) {
    if (equals_ignoring_case(part, name)) return format_as(TimeArgument(call, 1, 2), layout, true);
  }
  throw Error(ErrorCode::BAD_ARGUMENTS, "dateName has no part {}. Use one such as 'month' or 'weekday'",
              quote_string(part));
}

BoundFunction bind_month_name(CallSite& call) {
  call.require_count(1);
  return format_as(TimeArgument(call, 0, 1), "%M");
}

}  // namespace

void register_date_formatting(FunctionRegistry& registry) {
  registry.add({.name = "formatDateTime",
                .aliases = {"DATE_FORMAT"},
                .ignores_case = true,
                .summary = "Writes a time in a layout with MySQL's specifiers.",
                .example = {"formatDateTime(toDate('2021-08-19'), '%a %d %M %Y')", "Thu 19 August 2021"},
                .bind = bind_format});
  registry.add({.name = "fromUnixTimestamp",
                .aliases = {"FROM_UNIXTIME"},
                .ignores_case = true,
                .summary = "A DateTime from seconds since 1970; or, given a layout, its text.",
                .example = {"fromUnixTimestamp(3600, '%F %T', 'UTC')", "1970-01-01 01:00:00"},
                .bind = bind_from_unix_timestamp<bind_format>});
  registry.add({.name = "dateName",
                .ignores_case = true,
                .summary = "A named part of a time, as text.",
                .example = {"dateName('weekday', toDate('2021-08-19'))", "Thursday"},
                .bind = bind_date_name});
  registry.add({.name = "monthName",
                .ignores_case = true,
                .summary = "The English name of the month.",
                .example = {"monthName(toDate('2021-08-19'))", "August"},
                .bind = bind_month_name});
  registry.add(
      {.name = "formatDateTimeInJodaSyntax",
       .summary = "Writes a time in a layout with Joda's letters.",
       .example = {"formatDateTimeInJodaSyntax(toDate('2021-08-19'), 'EEE d MMMM yyyy')", "Thu 19 August 2021"},
       .bind = bind_joda_format});
  registry.add({.name = "fromUnixTimestampInJodaSyntax",
                .summary = "Like fromUnixTimestamp, with Joda's letters.",
                .example = {"fromUnixTimestampInJodaSyntax(3600, 'HH:mm', 'UTC')", "01:00"},
                .bind = bind_from_unix_timestamp<bind_joda_format>});
}

}  // namespace varve
