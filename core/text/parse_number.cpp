#include "core/text/parse_number.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text/ascii.h"
#include "core/text/strings.h"

namespace varve {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<UInt128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// A number as written: -12.50e3.
struct Numeral {
  bool is_negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
  bool is_plain_integer = true;
};

bool take_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, ascii::is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Numeral> split_numeral(std::string_view text) {
  Numeral numeral{.is_negative = take_sign(text), .whole = take_digits(text)};
  numeral.is_plain_integer = text.empty();
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    numeral.fraction = take_digits(text);
  }
  if (numeral.whole.empty() && numeral.fraction.empty()) return std::nullopt;
  if (text.empty()) return numeral;
  if (ascii::lower(text[0]) != 'e') return std::nullopt;
  text.remove_prefix(1);
  const bool shrinks = take_sign(text);
  uint64_t exponent = 0;
  if (!parse_digits(text, exponent) || exponent > INT32_MAX) return std::nullopt;
  numeral.exponent = static_cast<int64_t>(shrinks ? -exponent : exponent);
  return numeral;
}

void push_digit(WideInteger& value, unsigned digit) {
  value.overflowed |= __builtin_mul_overflow(value.magnitude, 10, &value.magnitude);
  value.overflowed |= __builtin_add_overflow(value.magnitude, digit, &value.magnitude);
}

// Sets `value` to the numeral times 10^scale. False if that cuts a digit other than zero.
bool scale_numeral(const Numeral& numeral, unsigned scale, WideInteger& value) {
  value = {.is_negative = numeral.is_negative};
  int64_t wanted = std::ssize(numeral.whole) + numeral.exponent + scale;
  bool is_exact = true;
  for (const std::string_view digits : {numeral.whole, numeral.fraction}) {
    for (const char digit : digits) {
      if (wanted-- > 0) {
        push_digit(value, digit - '0');
      } else {
        is_exact &= digit == '0';
      }
    }
  }
  while (wanted-- > 0 && value.magnitude != 0 && !value.overflowed) push_digit(value, 0);
  return is_exact;
}

// The usual case in one pass: digits around a point, which fit a word and the type with nothing to cut.
bool parse_short_decimal(std::string_view text, unsigned precision, unsigned scale, Int128& value) {
  constexpr size_t kDigitsInWord = 19;
  const bool is_negative = take_sign(text);
  if (text.empty() || text.size() > kDigitsInWord || text == ".") return false;
  uint64_t digits = 0;
  size_t point = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (ascii::is_digit(text[i])) {
      digits = digits * 10 + (text[i] - '0');
    } else if (text[i] != '.' || std::exchange(point, i) != text.size()) {
      return false;
    }
  }
  const size_t places = point == text.size() ? 0 : text.size() - point - 1;
  if (places > scale || point + scale > precision) return false;
  const auto magnitude = static_cast<Int128>(digits * kPowersOfTen[scale - places]);
  value = is_negative ? -magnitude : magnitude;
  return true;
}

// 12.000 is twelve thousand in much of the world.
bool may_group_thousands(const Numeral& numeral) {
  return numeral.fraction.size() == 3 && numeral.exponent == 0 && !numeral.whole.empty() && numeral.whole.size() <= 3 &&
         numeral.whole[0] != '0';
}

template <typename T>
ParseStatus parse_any_float(std::string_view text, const TextRules& rules, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, error] = fast_float::from_chars(text.begin(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return ParseStatus::malformed;
  const bool overflowed = std::isinf(value) && !ascii::is_letter(text.back());
  return overflowed && rules.check_range ? ParseStatus::out_of_range : ParseStatus::ok;
}

}  // namespace

ParseStatus parse_wide_integer(std::string_view text, const TextRules& rules, WideInteger& value) {
  const std::optional<Numeral> numeral = split_numeral(text);
  if (!numeral) {
    value = {.magnitude = equals_ignoring_case(text, "true")};
    const bool is_bool = value.magnitude == 1 || equals_ignoring_case(text, "false");
    return is_bool && rules.everyday_spellings ? ParseStatus::ok : ParseStatus::malformed;
  }
  if (!numeral->is_plain_integer && !rules.everyday_spellings) return ParseStatus::malformed;
  if (!scale_numeral(*numeral, 0, value)) return ParseStatus::malformed;
  return may_group_thousands(*numeral) ? ParseStatus::ambiguous : ParseStatus::ok;
}

ParseStatus parse_float(std::string_view text, const TextRules& rules, float& value) {
  return parse_any_float(text, rules, value);
}

ParseStatus parse_float(std::string_view text, const TextRules& rules, double& value) {
  return parse_any_float(text, rules, value);
}

ParseStatus parse_decimal(std::string_view text, unsigned precision, unsigned scale, Int128& value) {
  if (parse_short_decimal(text, precision, scale, value)) return ParseStatus::ok;
  const std::optional<Numeral> numeral = split_numeral(text);
  if (!numeral) return ParseStatus::malformed;
  WideInteger scaled;
  scale_numeral(*numeral, scale, scaled);
  if (scaled.overflowed || scaled.magnitude >= kPowersOfTen[precision]) return ParseStatus::out_of_range;
  value = static_cast<Int128>(scaled.is_negative ? -scaled.magnitude : scaled.magnitude);
  return ParseStatus::ok;
}

std::optional<bool> parse_bool(std::string_view text) {
  static constexpr std::array kTrue = {"1", "true", "t", "yes", "y", "on", "enable", "enabled"};
  static constexpr std::array kFalse = {"0", "false", "f", "no", "n", "off", "disable", "disabled"};
  for (size_t i = 0; i < kTrue.size(); ++i) {
    if (equals_ignoring_case(text, kTrue[i])) return true;
    if (equals_ignoring_case(text, kFalse[i])) return false;
  }
  return std::nullopt;
}

}  // namespace varve
