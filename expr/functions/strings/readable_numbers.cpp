// Numbers as text for people to read.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/text/ascii.h"
#include "core/text/display_width.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "core/text/write_scalar.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

// A half rounds away from zero, where the C library would take the even neighbour.
void append_two_decimals(double value, std::string& out) {
  const double magnitude = std::abs(value);
  if (!(magnitude < 1e60)) return append_float(value, out);
  if (magnitude >= 0x1p53) return void(out += fmt::format("{:.2f}", value));
  int exponent = 0;
  const auto mantissa = static_cast<uint64_t>(std::frexp(magnitude, &exponent) * 0x1p53);
  const int shift = std::min(53 - exponent, 63);
  const uint64_t hundredths = (200 * mantissa + (uint64_t{1} << shift)) >> shift >> 1;
  if (std::signbit(value)) out += '-';
  append_integer(hundredths / 100, out);
  out += '.';
  append_padded(hundredths % 100, 2, out);
}

void append_in_units(double value, double step, std::span<const std::string_view> units, std::string& out) {
  size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(value) >= step; ++unit) value /= step;
  append_two_decimals(value, out);
  out += units[unit];
}

void binary_size(std::string& out, double bytes) noexcept {
  static constexpr std::string_view kUnits[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"};
  append_in_units(bytes, 1024, kUnits, out);
}

void decimal_size(std::string& out, double bytes) noexcept {
  static constexpr std::string_view kUnits[] = {" B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"};
  append_in_units(bytes, 1000, kUnits, out);
}

void quantity(std::string& out, double value) noexcept {
  static constexpr std::string_view kUnits[] = {"",
                                                " thousand",
                                                " million",
                                                " billion",
                                                " trillion",
                                                " quadrillion",
                                                " quintillion",
                                                " sextillion",
                                                " septillion",
                                                " octillion",
                                                " nonillion",
                                                " decillion",
                                                " undecillion",
                                                " duodecillion",
                                                " tredecillion",
                                                " quattuordecillion",
                                                " quindecillion",
                                                " sexdecillion",
                                                " septendecillion",
                                                " octodecillion",
                                                " novemdecillion",
                                                " vigintillion"};
  append_in_units(value, 1000, kUnits, out);
}

struct Span {
  IntervalUnit unit;
  int64_t nanoseconds;
};

// A year has 365 days and a month 30.5.
std::vector<Span> spans_between(IntervalUnit largest, IntervalUnit smallest) {
  using enum IntervalUnit;
  std::vector<Span> spans = {{year, 365 * nanoseconds_in(day)}, {month, 61 * nanoseconds_in(day) / 2}};
  for (const IntervalUnit unit : {day, hour, minute, second, millisecond, microsecond, nanosecond}) {
    spans.push_back({unit, nanoseconds_in(unit)});
  }
  std::erase_if(spans, [&](const Span& span) { return span.unit > largest || span.unit < smallest; });
  return spans;
}

void append_duration(double seconds, const std::vector<Span>& spans, std::string& out) {
  if (!std::isfinite(seconds)) return append_float(seconds, out);
  if (std::abs(seconds) >= 0x1p53) {  // The seconds are no longer exact, so only the largest unit is shown.
    append_float(std::trunc(seconds / (static_cast<double>(spans[0].nanoseconds) / kNanosecondsPerSecond)), out);
    out += " " + to_lower(interval_unit_name(spans[0].unit)) + "s";
    return;
  }
  double whole = 0;
  const double fraction = std::modf(std::abs(seconds), &whole);
  Int128 rest = static_cast<Int128>(whole) * kNanosecondsPerSecond + std::llround(fraction * kNanosecondsPerSecond);
  std::vector<std::string> parts;
  for (const Span& span : spans) {
    const Int128 count = rest / span.nanoseconds;
    rest %= span.nanoseconds;
    const bool is_last_whole_unit = span.unit == IntervalUnit::second || &span == &spans.back();
    if (count == 0 && !(parts.empty() && is_last_whole_unit)) continue;
    append_integer(count, parts.emplace_back());
    parts.back() += " " + to_lower(interval_unit_name(span.unit)) + (count == 1 ? "" : "s");
  }
  if (seconds < 0) out += '-';
  out += join(std::span(parts).first(parts.size() - 1), ", ") + (parts.size() > 1 ? " and " : "") + parts.back();
}

BoundFunction bind_time_delta(CallSite& call) {
  call.require_count(1, 3);
  accept_argument(call, 0, TypeId::float64);
  const auto unit = [&](size_t index, IntervalUnit otherwise) {
    return index < call.size() && !call.constant_string(index).empty() ? unit_argument(call, index) : otherwise;
  };
  const IntervalUnit largest = unit(1, IntervalUnit::year);
  const IntervalUnit smallest =
      unit(2, largest < IntervalUnit::second ? IntervalUnit::nanosecond : IntervalUnit::second);
  const std::vector<Span> spans = spans_between(largest, smallest);
  if (spans.empty()) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "formatReadableTimeDelta takes the largest unit and then the smallest, such as 'days' and 'minutes'");
  }
  return {TypeId::string, row_kernel([=](std::string& out, double seconds) { append_duration(seconds, spans, out); })};
}

void bar(std::string& out, double value, double least, double most, double width) {
  constexpr double kMaxWidth = 1000;
  if (!(width >= 1 && width <= kMaxWidth)) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The width of a bar must be from 1 to {}, not {}", kMaxWidth, width);
  }
  const double share = value <= least ? 0 : value >= most ? 1 : (value - least) / (most - least);
  if (std::isnan(share)) return;
  static constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(share * width * 8);
  for (size_t i = 0; i < eighths / 8; ++i) out += "█";
  out += kEighths[eighths % 8];
}

BoundFunction bind_bar(CallSite& call) {
  call.require_count(3, 4);
  if (call.size() == 3) call.append(make_literal(80));
  return row_function<bar>()(call);
}

std::optional<uint64_t> size_or_null(std::string_view text) noexcept {
  const std::string_view number(text.begin(), std::find_if_not(text.rbegin(), text.rend(), ascii::is_letter).base());
  const std::string unit = to_lower(text.substr(number.size()));
  const size_t power = unit.empty() ? 0 : std::string_view("kmgtpe").find(unit[0]) + 1;  // npos + 1 is 0.
  const std::string_view ending = std::string_view(unit).substr(power > 0);
  double value = 0;
  if ((ending != "b" && (ending != "ib" || power == 0)) || text.starts_with(' ') ||
      parse_float(trim(number), {.everyday_spellings = false}, value) != ParseStatus::ok) {
    return std::nullopt;
  }
  const double bytes = std::ceil(value * std::pow(ending == "ib" ? 1024 : 1000, power));
  return value >= 0 && bytes < 0x1p64 ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

uint64_t size_or_zero(std::string_view text) noexcept { return size_or_null(text).value_or(0); }

uint64_t size_or_error(std::string_view text) {
  if (const std::optional<uint64_t> bytes = size_or_null(text)) return *bytes;
  throw Error(ErrorCode::CANNOT_PARSE_TEXT, "Cannot read {} as a size. Write it as 1.5 KiB or 20 MB",
              quote_excerpt(text));
}

// A value exactly halfway rounds away from zero, where fmt would round it to even.
std::string fixed_text(double value, int digits) {
  const bool is_halfway = std::abs(std::fmod(std::ldexp(value, digits + 1), 2)) == 1;
  if (!is_halfway || digits == 0) return fmt::format("{:.{}f}", digits == 0 ? std::round(value) : value, digits);
  std::string text = fmt::format("{:.{}f}", value, digits + 1);  // It ends in 25 or 75, so nothing carries.
  text.pop_back();
  ++text.back();
  return text;
}

// Integers and decimals are rounded exactly, and not by way of a float.
BoundFunction bind_decimal_string(CallSite& call) {
  constexpr int64_t kMaxDigits = 77;
  call.require_count(2);
  call.require_number(0);
  const int64_t digits = call.constant_integer(1);
  if (digits < 0 || digits > kMaxDigits) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "toDecimalString writes 0 to {} digits, not {}", kMaxDigits, digits);
  }
  if (call.type(0).is_float()) {
    call.convert(0, TypeId::float64);
    return {TypeId::string,
            row_kernel([=](std::string& out, double value) { out = fixed_text(value, static_cast<int>(digits)); })};
  }
  call.replace(0, call.call("toString", {call.call("round", call.expressions())}));
  return {TypeId::string, row_kernel([=](std::string& out, std::string_view rounded) {
            out = rounded;
            if (digits == 0) return;
            if (out.find('.') == std::string::npos) out += '.';
            out.resize(out.find('.') + 1 + digits, '0');
          })};
}

BoundFunction bind_count_digits(CallSite& call) {
  call.require_count(1);
  const Type type = call.type(0);
  call.require(0, type.is_number() && !type.is_float(), "an integer or a Decimal");
  if (type.id() == TypeId::decimal)
    call.replace(0, call.call("reinterpretAs" + Type::integer(true, type.width()).name(), call.expressions()));
  call.convert(0, TypeId::string);
  return {TypeId::uint8,
          row_kernel([](std::string_view text) -> uint8_t { return text.size() - text.starts_with('-'); })};
}

BoundFunction bind_visible_width(CallSite& call) {
  call.require_count(1);
  call.replace(0, call.call("ifNull", {call.call("toString", call.expressions()), make_literal("NULL")}));
  return {TypeId::uint64, row_kernel([](std::string_view text) -> uint64_t { return display_width(text); })};
}

}  // namespace

void register_readable_numbers(FunctionRegistry& registry) {
  registry.add({.name = "formatReadableSize",
                .aliases = {"FORMAT_BYTES"},
                .ignores_case = true,
                .summary = "A number of bytes in KiB, MiB and so on.",
                .example = {"formatReadableSize(1536)", "1.50 KiB"},
                .bind = row_function<binary_size>()});
  registry.add({.name = "formatReadableDecimalSize",
                .summary = "A number of bytes in KB, MB and so on.",
                .example = {"formatReadableDecimalSize(1500)", "1.50 KB"},
                .bind = row_function<decimal_size>()});
  registry.add({.name = "formatReadableQuantity",
                .summary = "A number in thousands, millions and so on.",
                .example = {"formatReadableQuantity(1234567)", "1.23 million"},
                .bind = row_function<quantity>()});
  registry.add({.name = "formatReadableTimeDelta",
                .summary = "Seconds in words. Two more arguments name the largest and the smallest unit.",
                .example = {"formatReadableTimeDelta(3661)", "1 hour, 1 minute and 1 second"},
                .bind = bind_time_delta});
  registry.add({.name = "bar",
                .summary = "A bar for a value between a least and a most, up to a width.",
                .example = {"bar(5, 0, 10, 5)", "██▌"},
                .bind = bind_bar});
  registry.add({.name = "parseReadableSize",
                .summary = "The bytes in a size such as 1.5 KiB or 20 MB.",
                .example = {"parseReadableSize('1.5 KiB')", "1536"},
                .bind = row_function<size_or_error>()});
  registry.add({.name = "parseReadableSizeOrNull",
                .summary = "Like parseReadableSize, but gives NULL for other text.",
                .example = {"parseReadableSizeOrNull('big')", "NULL"},
                .bind = row_function<size_or_null>()});
  registry.add({.name = "parseReadableSizeOrZero",
                .summary = "Like parseReadableSize, but gives 0 for other text.",
                .example = {"parseReadableSizeOrZero('big')", "0"},
                .bind = row_function<size_or_zero>()});
  registry.add({.name = "toDecimalString",
                .summary = "A number with exactly so many digits after the point.",
                .example = {"toDecimalString(2.5, 3)", "2.500"},
                .bind = bind_decimal_string});
  registry.add({.name = "countDigits",
                .summary = "The digits of an integer, or of a Decimal with all its scale.",
                .example = {"countDigits(-120)", "3"},
                .bind = bind_count_digits});
  registry.add({.name = "visibleWidth",
                .summary = "The columns of a terminal that a value takes as text.",
                .example = {"visibleWidth([1, 2])", "5"},
                .bind = bind_visible_width,
                .nulls = Nulls::visible});
}

}  // namespace varve
