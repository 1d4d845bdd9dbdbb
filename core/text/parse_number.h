// core/text/parse_number.h: numbers from text. Each function reads the whole of its text.
#pragma once

#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "core/text/text_rules.h"
#include "core/types/value.h"

namespace varve {

// Up to 19 digits and nothing else, which always fit. This is the fast path of every integer.
inline bool parse_digits(std::string_view text, uint64_t& value) {
  if (text.empty() || text.size() > std::numeric_limits<uint64_t>::digits10) return false;
  value = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof(word));
    word ^= 0x3030303030303030;
    if ((word | (word + 0x7676767676767676)) & 0x8080808080808080) return false;
    // Neighbours combine into four numbers of two digits, then two of four, then one.
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    value = value * 100'000'000 + static_cast<uint32_t>(word * 10'000 + (word >> 32));
  }
  for (const char letter : text) {
    const auto digit = static_cast<uint8_t>(letter - '0');
    if (digit > 9) return false;
    value = value * 10 + digit;
  }
  return true;
}

// An integer of any type. The magnitude wraps once it has overflowed.
struct WideInteger {
  UInt128 magnitude = 0;
  bool is_negative = false;
  bool overflowed = false;
};
ParseStatus parse_wide_integer(std::string_view text, const TextRules& rules, WideInteger& value);

template <typename T, typename Magnitude>
bool integer_fits(Magnitude magnitude, bool is_negative) {
  constexpr auto kLargest = static_cast<std::make_unsigned_t<T>>(std::numeric_limits<T>::max());
  if (std::is_unsigned_v<T> && is_negative) return magnitude == 0;
  return magnitude == 0 || magnitude - is_negative <= kLargest;
}

template <typename T>
ParseStatus parse_integer(std::string_view text, const TextRules& rules, T& value) {
  const bool is_negative = std::is_signed_v<T> && text.starts_with('-');
  if (uint64_t digits = 0; parse_digits(text.substr(is_negative), digits) && integer_fits<T>(digits, is_negative)) {
    value = is_negative ? -static_cast<T>(digits) : static_cast<T>(digits);
    return ParseStatus::ok;
  }
  WideInteger wide;
  if (const ParseStatus status = parse_wide_integer(text, rules, wide); status != ParseStatus::ok) return status;
  const bool fits = !wide.overflowed && integer_fits<T>(wide.magnitude, wide.is_negative);
  if (!fits && rules.check_range) return ParseStatus::out_of_range;
  if (std::is_unsigned_v<T> && wide.is_negative && !rules.everyday_spellings) return ParseStatus::malformed;
  value = static_cast<T>(wide.is_negative ? -wide.magnitude : wide.magnitude);
  return ParseStatus::ok;
}

ParseStatus parse_float(std::string_view text, const TextRules& rules, float& value);
ParseStatus parse_float(std::string_view text, const TextRules& rules, double& value);

// The number times 10^scale, with further digits cut. More than `precision` digits are out of range under any rules.
ParseStatus parse_decimal(std::string_view text, unsigned precision, unsigned scale, Int128& value);

// true, yes, on, 1 and the like, in any letter case.
std::optional<bool> parse_bool(std::string_view text);

}  // namespace varve
