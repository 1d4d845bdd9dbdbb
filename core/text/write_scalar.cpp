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

// Three numbers of two digits, with a mark between them. They are put together in a register, since copying bytes that
// have just been stored one by one stalls the CPU.
void append_three_pairs(uint64_t first, uint64_t second, uint64_t third, char mark, std::string& out) {
  const uint64_t numbers = first | second << 24 | third << 48;
  const uint64_t tens = numbers * 103 >> 10 & 0x000F'0000'0F00'000F;  // Divides each by 10.
  const uint64_t marks = static_cast<uint8_t>(mark) * uint64_t{0x0000'0100'0001'0000};
  const uint64_t text = tens | (numbers - 10 * tens) << 8 | 0x3030'0030'3000'3030 | marks;
  out.append(reinterpret_cast<const char*>(&text), sizeof(text));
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
  const uint32_t year = date.year;
  out += static_cast<char>('0' + year / 1000);
  out += static_cast<char>('0' + year / 100 % 10);
  append_three_pairs(year % 100, date.month, date.day, '-', out);
}

void append_time_of_day(int64_t local_seconds, std::string& out) {
  const auto seconds = static_cast<uint32_t>(floor_modulo(local_seconds, kSecondsPerDay));
  append_three_pairs(seconds / 3600, seconds / 60 % 60, seconds % 60, ':', out);
}

}  // namespace varve
