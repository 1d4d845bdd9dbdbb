#include "core/text/write_scalar.h"

#include <fmt/compile.h>

#include <cmath>
#include <string_view>

#include "core/time/calendar.h"

namespace varve {
namespace {

template <typename T>
void append_any_float(T value, std::string& out) {
  if (std::isnan(value)) return void(out += "nan");
  if (std::signbit(value)) out += '-';
  if (std::isinf(value)) return void(out += "inf");

  // In this range fmt writes no exponent, and finds the digits sooner than the standard library.
  std::array<char, 32> text;
  if (std::abs(value) >= 1e-4 && std::abs(value) < (sizeof(T) == sizeof(float) ? 1e7 : 1e15)) {
    return void(out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), std::abs(value)) - text.data()));
  }

  // The library gives d.ddde+xx, or de+xx; what follows only moves the point.
  const char* end = std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  const std::string_view scientific(text.data(), end);
  const std::string_view mantissa = scientific.substr(0, scientific.find('e'));
  const std::string_view rest = mantissa.substr(std::min<size_t>(2, mantissa.size()));
  int exponent = 0;
  std::from_chars(mantissa.end() + (mantissa.end()[1] == '+' ? 2 : 1), end, exponent);

  if (exponent < -6 || exponent >= 21) {
    out.append(mantissa).append(1, 'e');
    append_integer(exponent, out);
  } else if (exponent < 0) {
    out.append("0.").append(-exponent - 1, '0').append(1, mantissa[0]).append(rest);
  } else if (std::ssize(rest) <= exponent) {
    out.append(1, mantissa[0]).append(rest).append(exponent - rest.size(), '0');
  } else {
    out.append(1, mantissa[0]).append(rest, 0, exponent).append(1, '.').append(rest, exponent);
  }
}

void put_two_digits(uint32_t value, char* at) {
  at[0] = static_cast<char>('0' + value / 10);
  at[1] = static_cast<char>('0' + value % 10);
}

}  // namespace

void append_padded(uint64_t value, size_t digits, std::string& out) {
  const size_t start = out.size();
  append_integer(value, out);
  if (out.size() - start < digits) out.insert(start, digits - (out.size() - start), '0');
}

void append_float(float value, std::string& out) { append_any_float(value, out); }
void append_float(double value, std::string& out) { append_any_float(value, out); }

void append_decimal(Int128 scaled, unsigned scale, bool trailing_zeros, std::string& out) {
  if (scaled < 0) out += '-';
  const UInt128 magnitude = scaled < 0 ? -static_cast<UInt128>(scaled) : scaled;
  const size_t start = out.size();
  magnitude <= UINT64_MAX ? append_integer(static_cast<uint64_t>(magnitude), out) : append_integer(magnitude, out);
  if (const size_t digits = out.size() - start; digits <= scale) out.insert(start, scale + 1 - digits, '0');
  out.insert(out.size() - scale, 1, '.');
  while (!trailing_zeros && out.back() == '0') out.pop_back();
  if (out.back() == '.') out.pop_back();
}

void append_date(int32_t day, std::string& out) {
  const CivilDate date = civil_date(std::clamp(day, day_of_seconds(kFirstSecond), day_of_seconds(kLastSecond)));
  char text[] = "YYYY-MM-DD";
  put_two_digits(date.year / 100, text);
  put_two_digits(date.year % 100, text + 2);
  put_two_digits(date.month, text + 5);
  put_two_digits(date.day, text + 8);
  out.append(text, sizeof(text) - 1);
}

void append_time_of_day(int64_t local_seconds, std::string& out) {
  const auto seconds = static_cast<uint32_t>(floor_modulo(local_seconds, kSecondsPerDay));
  char text[] = "hh:mm:ss";
  put_two_digits(seconds / 3600, text);
  put_two_digits(seconds / 60 % 60, text + 3);
  put_two_digits(seconds % 60, text + 6);
  out.append(text, sizeof(text) - 1);
}

}  // namespace varve
