#include "core/text/utf8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/text/strings.h"

namespace varve {
namespace {

bool starts_with_8_ascii_bytes(std::string_view text) {
  uint64_t word = 0;
  if (text.size() < sizeof(word)) return false;
  std::memcpy(&word, text.data(), sizeof(word));
  return (word & 0x8080808080808080) == 0;
}

[[gnu::flatten]] size_t valid_prefix_size(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const std::string_view rest = text.substr(size);
    const size_t bytes = starts_with_8_ascii_bytes(rest) ? 8 : decode_code_point(rest).bytes;
    if (bytes == 0) break;
    size += bytes;
  }
  return size;
}

}  // namespace

size_t code_point_offset(std::string_view text, size_t index) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if ((offset == 0 || !is_continuation_byte(text[offset])) && index-- == 0) return offset;
  }
  return text.size();
}

CodePoint decode_code_point(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = std::countl_one(lead);
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t value = lead & (0x7F >> bytes);
  for (size_t i = 1; i < bytes; ++i) {
    if (!is_continuation_byte(text[i])) return {};
    value = value << 6 | (text[i] & 0x3F);
  }
  static constexpr std::array<char32_t, 5> kLeastValue = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < kLeastValue[bytes] || value > 0x10FFFF || is_surrogate) return {};
  return {value, bytes};
}

void append_code_point(char32_t value, std::string& out) {
  if (value < 0x80) return out.push_back(static_cast<char>(value));
  const int continuations = value < 0x800 ? 1 : value < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xFF80 >> continuations | value >> 6 * continuations);
  for (int i = continuations - 1; i >= 0; --i) out += static_cast<char>(0x80 | (value >> 6 * i & 0x3F));
}

bool is_ascii(std::string_view text) {
  if (text.size() < 8) return std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; });
  for (size_t at = 0; at + 8 < text.size(); at += 8) {
    if (!starts_with_8_ascii_bytes({text.data() + at, 8})) return false;
  }
  return starts_with_8_ascii_bytes(text.substr(text.size() - 8));
}

bool is_valid_utf8(std::string_view text) { return is_ascii(text) || valid_prefix_size(text) == text.size(); }

void append_valid_utf8(std::string_view text, std::string& out) {
  for (bool is_first = true;; is_first = false) {
    const size_t valid = valid_prefix_size(text);
    out += text.substr(0, valid);
    if (valid == text.size()) return;
    if (valid > 0 || is_first) append_code_point(0xFFFD, out);
    text.remove_prefix(valid + 1);
  }
}

std::string quote_excerpt(std::string_view text) {
  constexpr size_t kMaxCodePoints = 60;
  const size_t size = code_point_offset(text.substr(0, 4 * kMaxCodePoints), kMaxCodePoints);
  std::string excerpt;
  append_valid_utf8(text.substr(0, size), excerpt);
  return quote_string(excerpt) + (size < text.size() ? "..." : "");
}

}  // namespace varve
