// Numbers as text for people to read.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/text/strings.h"
#include "core/text/write_scalar.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

void append_in_thousands(double value, std::span<const std::string_view> units, std::string& out) {
  size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(value) >= 1000; ++unit) value /= 1000;
  out += fmt::format("{:.2f}{}", value, units[unit]);
}

void binary_size(std::string& out, double bytes) noexcept { out = readable_size(bytes); }

void decimal_size(std::string& out, double bytes) noexcept {
  static constexpr std::string_view kUnits[] = {" B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"};
  append_in_thousands(bytes, kUnits, out);
}

void quantity(std::string& out, double value) noexcept {
  static constexpr std::string_view kUnits[] = {"",          " thousand",    " million",    " billion",
                                                " trillion", " quadrillion", " quintillion"};
  append_in_thousands(value, kUnits, out);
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
  if (std::abs(seconds) >= 1e27) {
    append_float(seconds / (static_cast<double>(spans[0].nanoseconds) / kNanosecondsPerSecond), out);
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
}

}  // namespace varve
