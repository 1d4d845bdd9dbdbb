#include "core/text/parse_time.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/text/ascii.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"

namespace varve {
namespace {

constexpr unsigned kNanosecondDigits = 9;

struct TimeFields {
  CivilDate date = {2000, 1, 1};
  uint32_t hour = 0;
  uint32_t minute = 0;
  uint32_t second = 0;
};

ParseStatus combine(const TimeFields& fields, const TextRules& rules, WrittenTime& time) {
  const CivilDate& date = fields.date;
  const uint32_t of_day = fields.hour * 3600 + fields.minute * 60 + fields.second;
  if (date.month == 0 || date.month > 12 || date.day == 0 || date.day > 31) {
    const bool is_mysql_zero = date.year == 0 && date.month == 0 && date.day == 0 && of_day == 0;
    time.utc_offset = 0;
    return is_mysql_zero || !rules.check_range ? ParseStatus::ok : ParseStatus::out_of_range;
  }
  const bool exists =
      date.day <= days_in_month(date.year, date.month) && fields.hour < 24 && fields.minute < 60 && fields.second < 60;
  time.local_seconds = day_of(date) * kSecondsPerDay + of_day;
  return exists || !rules.check_range ? ParseStatus::ok : ParseStatus::out_of_range;
}

// Exactly YYYY-MM-DD or YYYY-MM-DD hh:mm:ss, which nearly all input is.
bool read_standard(std::string_view text, TimeFields& fields) {
  if (text.size() != 10 && text.size() != 19) return false;
  bool matches = text[4] == '-' && text[7] == '-';
  const auto two_digits = [&](size_t at) -> uint32_t {
    matches &= ascii::is_digit(text[at]) && ascii::is_digit(text[at + 1]);
    return (text[at] - '0') * 10 + (text[at + 1] - '0');
  };
  fields.date = {static_cast<int32_t>(two_digits(0) * 100 + two_digits(2)), two_digits(5), two_digits(8)};
  if (text.size() == 10) return matches;
  fields.hour = two_digits(11);
  fields.minute = two_digits(14);
  fields.second = two_digits(17);
  return matches && (text[10] == ' ' || text[10] == 'T') && text[13] == ':' && text[16] == ':';
}

// Seconds with a fraction or with 9 or 10 digits; or milliseconds, microseconds or nanoseconds since 2001.
bool read_unix_time(std::string_view text, WrittenTime& time) {
  if (text.find_first_not_of("0123456789.", text.starts_with('-')) != std::string_view::npos) return false;
  const size_t size = text.size();
  const bool has_fraction = text.find('.') != std::string_view::npos;
  const bool is_seconds = has_fraction || text.starts_with('-') || size == 9 || size == 10 || text == "0";
  if (!is_seconds && size != 13 && size != 16 && size != 19) return false;
  constexpr unsigned kMaxDigits = 12 + kNanosecondDigits;
  Int128 nanoseconds = 0;
  if (parse_decimal(text, kMaxDigits, is_seconds ? kNanosecondDigits : 19 - size, nanoseconds) != ParseStatus::ok) {
    return false;
  }
  const int64_t per_second = kTicksPerSecond[kNanosecondDigits];
  time.nanoseconds = floor_modulo(static_cast<int64_t>(nanoseconds % per_second), per_second);
  time.local_seconds = static_cast<int64_t>((nanoseconds - time.nanoseconds) / per_second);
  time.utc_offset = 0;
  return true;
}

uint32_t find_name(std::span<const std::string_view> names, std::string_view word) {
  for (size_t i = 0; word.size() >= 3 && i < names.size(); ++i) {
    if (equals_ignoring_case(word, names[i].substr(0, word.size()))) return i + 1;
  }
  return 0;
}

// Takes numbers and words as they come, and decides at the end which numbers are the year, the month and the day.
class TimeScanner {
 public:
  TimeScanner(std::string_view text, const TextRules& rules, WrittenTime& time)
      : text_(text), rules_(rules), time_(time) {}

  ParseStatus scan() {
    while (!text_.empty()) {
      if (!read_piece()) return ParseStatus::malformed;
    }
    const ParseStatus status = named_month_ != 0 ? place_around_month() : place_numbers();
    return status == ParseStatus::ok ? combine(fields_, rules_, time_) : status;
  }

 private:
  struct Number {
    uint64_t value = 0;
    size_t digits = 0;
  };

  bool has_date() const { return number_count_ + (named_month_ != 0) == 3; }
  bool digit_follows() const { return text_.size() > 1 && ascii::is_digit(text_[1]); }

  bool skip(char letter) {
    if (!text_.starts_with(letter)) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string_view take_while(bool (*belongs)(char)) {
    const std::string_view run(text_.begin(), std::ranges::find_if_not(text_, belongs));
    text_.remove_prefix(run.size());
    return run;
  }

  // It has no digits if none come, or too many.
  Number take_number() {
    const std::string_view digits = take_while(ascii::is_digit);
    uint64_t value = 0;
    return parse_digits(digits, value) ? Number{value, digits.size()} : Number{};
  }

  bool read_piece() {
    const char next = text_[0];
    if (ascii::is_digit(next)) return read_number();
    if (ascii::is_letter(next)) return read_word(take_while(ascii::is_letter));
    if (has_clock_ && (next == '+' || next == '-')) return read_offset();
    const bool joins_date = !has_date() && (number_count_ > 0 || named_month_ != 0);
    return skip(' ') || skip(',') || (joins_date && (skip('-') || skip('/') || skip('.'))) ||
           (has_date() && digit_follows() && (skip(':') || skip('_')));
  }

  bool read_number() {
    const Number number = take_number();
    if (number.digits == 0) return false;
    if (has_date() || (number.digits <= 2 && text_.starts_with(':'))) return read_clock(number);
    if (number_count_ == 0 && named_month_ == 0 && (number.digits == 8 || number.digits == 14)) {
      const uint64_t date = number.digits == 8 ? number.value : number.value / 1'000'000;
      numbers_ = {{{date / 10'000, 4}, {date / 100 % 100, 2}, {date % 100, 2}}};
      number_count_ = 3;
      return number.digits == 8 ? read_sign_after_date() : read_clock({number.value % 1'000'000, 6});
    }
    numbers_[number_count_++] = number;
    return number.digits <= 2 || number.digits == 4;
  }

  // After 20200807, a minus leads to the time of day, and so does a plus before six digits. Another plus is an offset.
  bool read_sign_after_date() {
    if (has_clock_ || !digit_follows() || skip('-') || text_[0] != '+') return true;
    const bool has_six_digits = text_.size() > 6 && std::ranges::all_of(text_.substr(1, 6), ascii::is_digit);
    return has_six_digits ? skip('+') : read_offset();
  }

  // h[:mm[:ss]], hhmm or hhmmss, and then perhaps a fraction.
  bool read_clock(Number first) {
    if (std::exchange(has_clock_, true)) return false;
    uint64_t packed = first.value;
    size_t parts = (first.digits + 1) / 2;
    if (first.digits > 2 && first.digits != 4 && first.digits != 6) return false;
    for (; parts < 3 && skip(':'); ++parts) {
      const Number part = take_number();
      if (part.digits == 0 || part.digits > 2) return false;
      packed = packed * 100 + part.value;
    }
    if (parts == 3 && digit_follows() && (skip('.') || skip(','))) {
      const std::string_view digits = take_while(ascii::is_digit).substr(0, kNanosecondDigits);
      uint64_t fraction = 0;
      parse_digits(digits, fraction);
      time_.nanoseconds = fraction * kTicksPerSecond[kNanosecondDigits - digits.size()];
    }
    for (; parts < 3; ++parts) packed *= 100;
    fields_.hour = packed / 10'000;
    fields_.minute = packed / 100 % 100;
    fields_.second = packed % 100;
    return true;
  }

  // +h, +hh:mm or +hhmm.
  bool read_offset() {
    const int sign = text_[0] == '-' ? -1 : 1;
    text_.remove_prefix(1);
    const Number first = take_number();
    if (first.digits == 0 || first.digits > 4 || time_.utc_offset.value_or(0) != 0) return false;
    const uint64_t hours = first.digits > 2 ? first.value / 100 : first.value;
    uint64_t minutes = first.digits > 2 ? first.value % 100 : 0;
    if (first.digits <= 2 && digit_follows() && skip(':')) minutes = take_number().value;
    time_.utc_offset = sign * static_cast<int32_t>(hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
  }

  bool read_word(std::string_view word) {
    const auto is_any = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(words, [&](std::string_view other) { return equals_ignoring_case(word, other); });
    };
    if (const uint32_t month = month_by_name(word)) return !has_date() && std::exchange(named_month_, month) == 0;
    if (is_any({"am", "pm"})) {
      if (!has_clock_ || fields_.hour > 12) return false;
      fields_.hour = fields_.hour % 12 + (is_any({"pm"}) ? 12 : 0);
      return true;
    }
    if (is_any({"z", "utc", "gmt"})) {
      time_.utc_offset = time_.utc_offset.value_or(0);
      return true;
    }
    return is_any({"t", "at", "of", "st", "nd", "rd", "th"}) || find_name(kWeekdayNames, word) != 0;
  }

  ParseStatus set_date(Number year, Number month, Number day) {
    const bool is_short = year.digits == 2 && rules_.guess_dates;
    if ((year.digits != 4 && !is_short) || month.digits > 2 || day.digits > 2) return ParseStatus::malformed;
    if (is_short) year.value += year.value < 70 ? 2000 : 1900;
    fields_.date = {static_cast<int32_t>(year.value), static_cast<uint32_t>(month.value),
                    static_cast<uint32_t>(day.value)};
    time_.is_partial = !has_date();
    return ParseStatus::ok;
  }

  ParseStatus place_around_month() {
    const Number month{named_month_, 2};
    if (number_count_ == 0) return ParseStatus::malformed;
    if (numbers_[0].digits == 4) return set_date(numbers_[0], month, numbers_[1]);
    return set_date(number_count_ == 2 ? numbers_[1] : kDefaultYear, month, numbers_[0]);
  }

  ParseStatus place_numbers() {
    const auto& [first, second, third] = numbers_;
    if (number_count_ == 0 && has_clock_) return set_date(kDefaultYear, second, third);
    if (first.digits == 4) return set_date(first, second, third);
    if (number_count_ < 3) return ParseStatus::malformed;
    const DateOrder order = rules_.date_order;
    const bool obeys =
        order != DateOrder::unknown && (!rules_.guess_dates || std::max(first.value, second.value) <= 12);
    const bool is_day_first = obeys ? order == DateOrder::day_first : first.value > 12;
    const ParseStatus status = is_day_first ? set_date(third, second, first) : set_date(third, first, second);
    const bool is_in_doubt = !obeys && first.value != second.value && std::max(first.value, second.value) <= 12;
    return status == ParseStatus::ok && is_in_doubt ? ParseStatus::ambiguous : status;
  }

  static constexpr Number kDefaultYear{2000, 4};

  std::string_view text_;
  const TextRules& rules_;
  WrittenTime& time_;
  TimeFields fields_;
  std::array<Number, 3> numbers_ = {{{1, 1}, {1, 1}, {1, 1}}};
  size_t number_count_ = 0;
  uint32_t named_month_ = 0;
  bool has_clock_ = false;
};

}  // namespace

std::optional<int64_t> WrittenTime::ticks(const TimeZone& zone, unsigned scale) const {
  const Int128 ticks = Int128{instant(zone)} * kTicksPerSecond[scale] + nanoseconds / kTicksPerSecond[9 - scale];
  if (local_seconds < kFirstSecond || local_seconds > kLastSecond || ticks != static_cast<int64_t>(ticks)) {
    return std::nullopt;
  }
  return static_cast<int64_t>(ticks);
}

ParseStatus parse_time(std::string_view text, const TextRules& rules, WrittenTime& time) {
  time = {};
  if (TimeFields fields; read_standard(text, fields)) return combine(fields, rules, time);
  if (read_unix_time(text, time)) {
    return rules.check_range && may_count_days(text) ? ParseStatus::ambiguous : ParseStatus::ok;
  }
  return TimeScanner(text, rules, time).scan();
}

bool may_count_days(std::string_view text) { return text.find_first_not_of("0123456789") == 5 && text[5] == '.'; }

uint32_t month_by_name(std::string_view word) { return find_name(kMonthNames, word); }

}  // namespace varve
