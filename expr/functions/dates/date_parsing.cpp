// Times from text: in a layout of the user's, or in any usual spelling.
#include <algorithm>
#include <tuple>

#include "core/text/ascii.h"
#include "core/text/parse_time.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "expr/functions/dates/joda_layout.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// Reads one text by the specifiers of formatDateTime, or by Joda's letters.
// Fields that the layout lacks are those of 2000-01-01 00:00:00.
class LayoutParser {
 public:
  static constexpr std::string_view kSpecifiers = "abcdDefFhHiIjklmMprRsSTWyYz%";

  static constexpr std::string_view kJodaLetters = "adDEhHkKmMsSyYzZ";

  // The years are those that the result's type has.
  LayoutParser(std::string_view text, bool is_precise)
      : text_(text), first_year_(is_precise ? 1900 : 1970), last_year_(is_precise ? 2299 : 2106) {}

  std::optional<WrittenTime> parse(std::string_view layout) { return read(layout) ? finish() : std::nullopt; }

  std::optional<WrittenTime> parse(const JodaLayout& layout) {
    const auto names_day = [](const JodaPiece& piece) {
      return piece.letter == 'M' || ascii::lower(piece.letter) == 'd';
    };
    if (std::ranges::none_of(layout, names_day)) year_ = 1970;
    const bool matches = std::ranges::all_of(layout, [this](const JodaPiece& piece) { return read_piece(piece); });
    return matches ? finish() : std::nullopt;
  }

 private:
  std::optional<WrittenTime> finish() const {
    if (!text_.empty()) return std::nullopt;
    const CivilDate date{static_cast<int32_t>(year_), month_, day_};
    if (day_ > days_in_month(date.year, month_) || day_of_year_ > 365U + is_leap_year(date.year)) return std::nullopt;
    const int32_t day = day_of_year_ > 0 ? day_of({date.year, 1, day_of_year_}) : day_of(date);
    const uint32_t hour = is_half_day_hour_ ? hour_ % 12 + (is_afternoon_ ? 12 : 0) : hour_;
    WrittenTime time{.local_seconds = day * kSecondsPerDay + hour * 3600 + minute_ * 60 + second_,
                     .nanoseconds = nanoseconds_,
                     .utc_offset = utc_offset_};
    if (zone_ != nullptr) time.utc_offset = static_cast<int32_t>(time.local_seconds - time.instant(*zone_));
    return time;
  }

  bool read(std::string_view layout) {
    for (size_t i = 0; i < layout.size(); ++i) {
      if (!(layout[i] == '%' ? read_field(layout[++i]) : skip(layout.substr(i, 1)))) return false;
    }
    return true;
  }

  bool skip(std::string_view word) {
    if (!equals_ignoring_case(text_.substr(0, word.size()), word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  // Takes as many digits as `most` has, or fewer.
  bool read_number(uint32_t least, uint32_t most, uint32_t& field) {
    if (text_.empty() || !ascii::is_digit(text_[0])) return false;
    field = 0;
    for (uint32_t room = most; room > 0 && !text_.empty() && ascii::is_digit(text_[0]); room /= 10) {
      field = field * 10 + (text_[0] - '0');
      text_.remove_prefix(1);
    }
    return field >= least && field <= most;
  }

  bool read_name(std::span<const std::string_view> names, size_t letters, uint32_t& field) {
    field = std::ranges::find_if(names, [&](std::string_view name) { return skip(name.substr(0, letters)); }) -
            names.begin() + 1;
    return field <= names.size();
  }

  bool read_offset() {
    const bool is_west = skip("-");
    uint32_t hours = 0;
    uint32_t minutes = 0;
    if (!(is_west || skip("+")) || !read_number(0, 23, hours)) return false;
    skip(":");
    if (!read_number(0, 59, minutes)) return false;
    utc_offset_ = (is_west ? -60 : 60) * static_cast<int32_t>(hours * 60 + minutes);
    return true;
  }

  bool read_fraction(size_t most_digits) {
    const size_t size = text_.size();
    if (!read_number(0, kTicksPerSecond[std::min<size_t>(most_digits, 9)] - 1, nanoseconds_)) return false;
    nanoseconds_ *= kTicksPerSecond[9 - (size - text_.size())];
    return true;
  }

  bool read_zone_name() try {
    const std::string_view name = text_.substr(0, text_.find(' '));
    zone_ = &TimeZone::get(name);
    return !name.empty() && skip(name);
  } catch (const Error&) {
    return false;
  }

  bool read_piece(const JodaPiece& piece) {
    switch (piece.letter) {
      case '\0': return skip(piece.text);
      case 'a': return read_field('p');
      case 'D': return read_field('j');
      case 'E': return read_field(piece.count < 4 ? 'a' : 'W');
      case 'k':
        if (!read_number(1, 24, hour_)) return false;
        hour_ %= 24;
        return true;
      case 'K': is_half_day_hour_ = true; return read_number(0, 11, hour_);
      case 'm': return read_field('i');
      case 'M': return piece.count < 3 ? read_field('m') : read_field('M') || read_field('b');
      case 'S': return read_fraction(piece.count);
      case 'y':
      case 'Y': return read_field(piece.count == 2 ? 'y' : 'Y');
      case 'z': return read_zone_name();
      case 'Z': return read_offset();
      default: return read_field(piece.letter);  // d, h, H and s mean the same in both.
    }
  }

  bool read_field(char specifier) {
    uint32_t unused = 0;
    switch (specifier) {
      case 'a': return read_name(kWeekdayNames, 3, unused);
      case 'W': return read_name(kWeekdayNames, std::string_view::npos, unused);
      case 'b': return read_name(kMonthNames, 3, month_);
      case 'M': return read_name(kMonthNames, std::string_view::npos, month_);
      case 'c':
      case 'm': return read_number(1, 12, month_);
      case 'e': skip(" "); [[fallthrough]];
      case 'd': return read_number(1, 31, day_);
      case 'j': return read_number(1, 366, day_of_year_);
      case 'Y': return read_number(first_year_, last_year_, year_);
      case 'y':
        if (!read_number(0, 99, year_)) return false;
        year_ += year_ < 70 ? 2000 : 1900;
        return true;
      case 'h':
      case 'I':
      case 'l': is_half_day_hour_ = true; return read_number(1, 12, hour_);
      case 'H':
      case 'k': return read_number(0, 23, hour_);
      case 'i': return read_number(0, 59, minute_);
      case 's':
      case 'S': return read_number(0, 59, second_);
      case 'f': return read_fraction(6);
      case 'p': is_afternoon_ = skip("PM"); return is_afternoon_ || skip("AM");
      case 'z': return read_offset();
      case 'D': return read("%m/%d/%y");
      case 'F': return read("%Y-%m-%d");
      case 'r': return read("%h:%i %p");
      case 'R': return read("%H:%i");
      case 'T': return read("%H:%i:%S");
      default: return skip("%");
    }
  }

  std::string_view text_;
  const uint32_t first_year_;
  const uint32_t last_year_;
  uint32_t year_ = 2000;
  uint32_t month_ = 1;
  uint32_t day_ = 1;
  uint32_t day_of_year_ = 0;
  uint32_t hour_ = 0;
  uint32_t minute_ = 0;
  uint32_t second_ = 0;
  uint32_t nanoseconds_ = 0;
  const TimeZone* zone_ = nullptr;
  bool is_half_day_hour_ = false;
  bool is_afternoon_ = false;
  std::optional<int32_t> utc_offset_;
};

enum class OnFailure : uint8_t { error, zero, null };

using ReadTime = std::function<std::optional<WrittenTime>(std::string_view text)>;

BoundFunction parse_with(const CallSite& call, const Type& type, OnFailure on_failure, const ReadTime& read) {
  call.require_string(0);
  const auto kernel = [=, name = std::string(call.name())](const Batch& batch) {
    const RowReader<std::string_view> texts(batch[0]);
    VectorBuilder result(batch.result_type, batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) {
      const std::optional<WrittenTime> time = read(texts[row]);
      const std::optional<int64_t> ticks = time ? time->ticks(type.time_zone(), type.scale()) : std::nullopt;
      if (!ticks && on_failure == OnFailure::error) {
        throw Error(ErrorCode::CANNOT_PARSE_DATETIME,
                    "{0} cannot read {1} as a time. Use {0}OrNull to get NULL for such text", name,
                    quote_excerpt(texts[row]));
      }
      if (!ticks) {
        result.append_default();
      } else if (type.id() == TypeId::datetime) {
        result.append(static_cast<uint32_t>(std::clamp<int64_t>(*ticks, 0, UINT32_MAX)));
      } else {
        result.append(*ticks);
      }
    }
    return result.finish();
  };
  return {.result_type = type.nullable(on_failure == OnFailure::null),
          .kernel = kernel,
          .can_throw = on_failure == OnFailure::error,
          .is_costly = true};
}

BoundFunction bind_with_layout(CallSite& call, OnFailure on_failure, bool is_precise) {
  call.require_count(1, 3);
  const std::string layout = call.size() > 1 ? call.constant_string(1) : is_precise ? "%F %T.%f" : "%F %T";
  for (size_t at = layout.find('%'); at != std::string::npos; at = layout.find('%', at + 2)) {
    if (LayoutParser::kSpecifiers.find(layout[at + 1]) != std::string_view::npos) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} cannot read the specifier {}. It reads each of these after %: {}",
                call.name(), quote_string(layout.substr(at, 2)), LayoutParser::kSpecifiers);
  }
  const std::string zone = zone_argument(call, 2);
  return parse_with(call, is_precise ? Type::datetime64(6, zone) : Type::datetime(zone), on_failure,
                    [=](std::string_view text) { return LayoutParser(text, is_precise).parse(layout); });
}

// A DateTime64 has as many digits as the layout has for the fraction.
BoundFunction bind_with_joda_layout(CallSite& call, OnFailure on_failure, bool is_precise) {
  call.require_count(1, 3);
  const JodaLayout layout =
      parse_joda_layout(call.size() > 1 ? call.constant_string(1) : "yyyy-MM-dd HH:mm:ss", LayoutParser::kJodaLetters);
  const auto fraction = std::ranges::find(layout, 'S', &JodaPiece::letter);
  const unsigned scale = fraction == layout.end() ? 0 : fraction->count;
  const std::string zone = zone_argument(call, 2);
  return parse_with(call, is_precise ? Type::datetime64(scale, zone) : Type::datetime(zone), on_failure,
                    [=](std::string_view text) { return LayoutParser(text, is_precise).parse(layout); });
}

BoundFunction bind_best_effort(CallSite& call, OnFailure on_failure, bool has_scale, DateOrder order) {
  call.require_count(1, has_scale ? 3 : 2);
  const Type type = has_scale ? datetime64_arguments(call, 1) : Type::datetime(zone_argument(call, 1));
  return parse_with(call, type, on_failure, [order](std::string_view text) {
    WrittenTime time;
    const ParseStatus status = parse_time(trim(text), {.guess_dates = true, .date_order = order}, time);
    return status == ParseStatus::ok ? std::optional(time) : std::nullopt;
  });
}

// Adds it plain, and with OrZero and OrNull after its name. The example's call is only its arguments.
void add_variants(FunctionRegistry& registry, const std::string& name, std::string_view how,
                  const FunctionExample& example, const std::function<BoundFunction(CallSite&, OnFailure)>& bind) {
  for (const auto& [on_failure, suffix, outcome] : {std::tuple{OnFailure::error, "", "an error"},
                                                    {OnFailure::zero, "OrZero", "the start of 1970"},
                                                    {OnFailure::null, "OrNull", "NULL"}}) {
    registry.add({.name = name + suffix,
                  .summary = fmt::format("Reads a time {}. Other text gives {}.", how, outcome),
                  .example = {fmt::format("{}{}({})", name, suffix, example.call), example.result},
                  .bind = [bind, on_failure = on_failure](CallSite& call) { return bind(call, on_failure); }});
  }
}

void add_best_effort(FunctionRegistry& registry, std::string_view width, DateOrder order) {
  const bool has_scale = width == "64";
  const bool is_us = order == DateOrder::month_first;
  add_variants(
      registry, fmt::format("parseDateTime{}BestEffort{}", width, is_us ? "US" : ""),
      is_us ? "in a usual spelling, month first" : "in a usual spelling, day first",
      {"'03/04/2021 5:06 PM'", fmt::format("2021-{} 17:06:00{}", is_us ? "03-04" : "04-03", has_scale ? ".000" : "")},
      [=](CallSite& call, OnFailure on_failure) { return bind_best_effort(call, on_failure, has_scale, order); });
}

void add_with_layouts(FunctionRegistry& registry, bool is_precise) {
  const std::string name = is_precise ? "parseDateTime64" : "parseDateTime";
  const std::string time = "2021-08-19 13:00:00";
  add_variants(registry, name, "in a layout with MySQL's specifiers",
               {"'19.08.2021 13h', '%d.%m.%Y %Hh'", is_precise ? time + ".000000" : time},
               [=](CallSite& call, OnFailure on_failure) { return bind_with_layout(call, on_failure, is_precise); });
  add_variants(
      registry, name + "InJodaSyntax", "in a layout with Joda's letters", {"'19.08.2021 13', 'dd.MM.yyyy HH'", time},
      [=](CallSite& call, OnFailure on_failure) { return bind_with_joda_layout(call, on_failure, is_precise); });
}

}  // namespace

void register_date_parsing(FunctionRegistry& registry) {
  for (const bool is_precise : {false, true}) add_with_layouts(registry, is_precise);
  for (const std::string_view width : {"", "32", "64"}) add_best_effort(registry, width, DateOrder::day_first);
  for (const std::string_view width : {"", "64"}) add_best_effort(registry, width, DateOrder::month_first);
}

}  // namespace varve
