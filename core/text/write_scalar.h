// core/text/write_scalar.h: the bare text of numbers and times. All functions append to `out`.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "core/types/value.h"

namespace varve {

template <typename T>
void append_integer(T value, std::string& out) {
  std::array<char, 40> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
}

// With leading zeros up to `digits`.
void append_padded(uint64_t value, size_t digits, std::string& out);

// The fewest digits that read back as the same value, with an exponent only below 1e-6 and from 1e21.
void append_float(float value, std::string& out);
void append_float(double value, std::string& out);

void append_decimal(Int128 scaled, unsigned scale, bool trailing_zeros, std::string& out);

void append_date(int32_t day, std::string& out);
void append_time_of_day(int64_t local_seconds, std::string& out);

}  // namespace varve
