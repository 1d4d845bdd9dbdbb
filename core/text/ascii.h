// core/text/ascii.h: classes of ASCII characters, whatever the locale.
#pragma once

#include <string_view>

namespace varve::ascii {

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
constexpr bool is_lower(char byte) { return byte >= 'a' && byte <= 'z'; }
constexpr bool is_letter(char byte) { return is_lower(static_cast<char>(byte | 0x20)); }
constexpr bool is_alphanumeric(char byte) { return is_letter(byte) || is_digit(byte); }
constexpr bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

constexpr char lower(char byte) { return is_upper(byte) ? static_cast<char>(byte | 0x20) : byte; }
constexpr char upper(char byte) { return is_lower(byte) ? static_cast<char>(byte & ~0x20) : byte; }

inline constexpr std::string_view kLowerHex = "0123456789abcdef";
inline constexpr std::string_view kUpperHex = "0123456789ABCDEF";

// -1 if it is not a hexadecimal digit.
constexpr int hex_value(char byte) {
  if (is_digit(byte)) return byte - '0';
  return lower(byte) >= 'a' && lower(byte) <= 'f' ? lower(byte) - 'a' + 10 : -1;
}

// The byte that the first two digits of `text` spell, or -1.
constexpr int hex_byte(std::string_view text) {
  if (text.size() < 2 || hex_value(text[0]) < 0 || hex_value(text[1]) < 0) return -1;
  return hex_value(text[0]) * 16 + hex_value(text[1]);
}

}  // namespace varve::ascii
