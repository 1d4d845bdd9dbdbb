#include "core/text/write_scalar.h"

#include <dragonbox/dragonbox.h>

#include <cmath>
#include <cstring>
#include <string_view>

#include "core/time/calendar.h"

namespace varve {
namespace {

constexpr int kMostFloatDigits = 17;
constexpr int kMostWholeDigits = 21;  // Past these two, a float is written with an exponent.
constexpr int kMostLeadingZeros = 5;

// Opens a gap for the point after `before` digits. A move of a fixed size needs no call, so more than the digits moves.
char* insert_point(char* digits, int before, char* end) {
  std::memmove(digits + before + 1, digits + before, kMostFloatDigits - 1);
  digits[before] = '.';
  return end + 1;
}

void append_significand(uint64_t significand, int exponent, std::string& out) {
  constexpr int kRoomBefore = kMostLeadingZeros + 2;
  std::array<char, kRoomBefore + kMostWholeDigits + kMostFloatDigits> text;
  text.fill('0');
  char* first = text.data() + kRoomBefore;
  char* end = std::to_chars(first, text.end(), significand).ptr;
  const int digits = static_cast<int>(end - first);
  const int whole_digits = digits + exponent;

  if (whole_digits > kMostWholeDigits || whole_digits < -kMostLeadingZeros) {
    if (digits > 1) end = insert_point(first, 1, end);
    *end++ = 'e';
    end = std::to_chars(end, text.end(), whole_digits - 1).ptr;
  } else if (whole_digits <= 0) {
    first += whole_digits - 2;
    first[1] = '.';
  } else if (exponent < 0) {
    end = insert_point(first, whole_digits, end);
  } else {
    end += exponent;
  }
  out.append(first, end - first);
}

template <typename T>
void append_any_float(T value, std::string& out) {
  if (std::isnan(value)) return void(out += "nan");
  if (std::signbit(value)) out += '-';
  if (std::isinf(value)) return void(out += "inf");
  if (value == 0) return void(out += '0');
  const auto shortest = jkj::dragonbox::to_decimal(value, jkj::dragonbox::policy::sign::ignore);
  append_significand(shortest.significand, shortest.exponent, out);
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
