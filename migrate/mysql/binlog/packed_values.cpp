#include "migrate/mysql/binlog/packed_values.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/text/write_scalar.h"
#include "migrate/mysql/binlog/bytes.h"

namespace varve::mysql {
namespace {

constexpr int64_t kMicroseconds = 1'000'000;
constexpr unsigned kGroupDigits = 9;
constexpr std::array<uint8_t, kGroupDigits + 1> kGroupBytes = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

size_t digits_bytes(unsigned digits) { return digits / kGroupDigits * 4 + kGroupBytes[digits % kGroupDigits]; }

bool is_negative_decimal(std::string_view bytes) { return (bytes[0] & 0x80) == 0; }

// A decimal is groups of nine digits, counted from the point. Its first bit is flipped, and all bits if it is negative.
template <typename Visit>
void for_each_group(std::string_view bytes, unsigned precision, unsigned scale, const Visit& visit) {
  size_t at = 0;
  const auto read_group = [&](unsigned digits) {
    if (digits == 0) return;
    const unsigned bits = 8 * kGroupBytes[digits];
    uint64_t group = big_endian(bytes.substr(at, kGroupBytes[digits]));
    if (at == 0) group ^= uint64_t{1} << (bits - 1);
    if (is_negative_decimal(bytes)) group ^= (uint64_t{1} << bits) - 1;
    at += kGroupBytes[digits];
    visit(group, digits);
  };
  const unsigned whole = precision - scale;
  read_group(whole % kGroupDigits);
  for (unsigned i = whole / kGroupDigits + scale / kGroupDigits; i > 0; --i) read_group(kGroupDigits);
  read_group(scale % kGroupDigits);
}

// Each byte of a fraction is worth two digits.
int64_t fraction_microseconds(uint64_t fraction, size_t bytes) {
  return static_cast<int64_t>(fraction) * kTicksPerSecond[6 - 2 * bytes];
}

// 123456 for 12:34:56.
int64_t microseconds_of_digits(int64_t digits) {
  return (digits / 10'000 * 3600 + digits / 100 % 100 * 60 + digits % 100) * kMicroseconds;
}

}  // namespace

size_t decimal_bytes(unsigned precision, unsigned scale) {
  return scale > precision ? 0 : digits_bytes(precision - scale) + digits_bytes(scale);
}

Int128 unpack_decimal(std::string_view bytes, unsigned precision, unsigned scale) {
  Int128 scaled = 0;
  for_each_group(bytes, precision, scale,
                 [&](uint64_t group, unsigned digits) { scaled = scaled * kTicksPerSecond[digits] + group; });
  return is_negative_decimal(bytes) ? -scaled : scaled;
}

std::string decimal_text(std::string_view bytes, unsigned precision, unsigned scale) {
  std::string text = "0";
  for_each_group(bytes, precision, scale, [&](uint64_t group, unsigned digits) { append_padded(group, digits, text); });
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - scale - 1));
  if (scale > 0) text.insert(text.size() - scale, ".");
  return is_negative_decimal(bytes) ? "-" + text : text;
}

int64_t unpack_time_fields(uint64_t fields) {
  return static_cast<int64_t>((fields >> 12 & 0x3FF) * 3600 + (fields >> 6 & 63) * 60 + (fields & 63)) * kMicroseconds;
}

DateAndTime unpack_date_fields(uint64_t fields) {
  const uint32_t months = fields >> 22 & 0x1FFFF;
  return {{static_cast<int32_t>(months / 13), months % 13, static_cast<uint32_t>(fields >> 17 & 31)},
          unpack_time_fields(fields & 0x1FFFF)};
}

DateAndTime unpack_date(std::string_view bytes, uint8_t type) {
  if (type == kDatetime) {
    DateAndTime unpacked = unpack_date_fields(big_endian(bytes.substr(0, 5)));
    unpacked.microseconds_of_day += fraction_microseconds(big_endian(bytes.substr(5)), bytes.size() - 5);
    return unpacked;
  }
  const uint64_t number = little_endian(bytes);
  const auto day = static_cast<uint32_t>(type == kDate ? number : number / 1'000'000);
  if (type == kDate) return {{static_cast<int32_t>(day >> 9), day >> 5 & 15, day & 31}};
  return {{static_cast<int32_t>(day / 10'000), day / 100 % 100, day % 100},
          microseconds_of_digits(static_cast<int64_t>(number % 1'000'000))};
}

int64_t unpack_time(std::string_view bytes, uint8_t type) {
  if (type == kOldTime) return microseconds_of_digits(static_cast<int64_t>(little_endian(bytes) << 40) >> 40);
  const size_t fraction_bits = 8 * (bytes.size() - 3);
  const int64_t number = static_cast<int64_t>(big_endian(bytes)) - (int64_t{0x800000} << fraction_bits);
  const uint64_t length = std::abs(number);
  const int64_t microseconds = unpack_time_fields(length >> fraction_bits) +
                               fraction_microseconds(length & ((uint64_t{1} << fraction_bits) - 1), bytes.size() - 3);
  return number < 0 ? -microseconds : microseconds;
}

int64_t unpack_timestamp(std::string_view bytes, uint8_t type) {
  if (type == kOldTimestamp) return static_cast<int64_t>(little_endian(bytes)) * kMicroseconds;
  return static_cast<int64_t>(big_endian(bytes.substr(0, 4))) * kMicroseconds +
         fraction_microseconds(big_endian(bytes.substr(4)), bytes.size() - 4);
}

}  // namespace varve::mysql
