#include "core/text/display_width.h"

#include <algorithm>

#include "core/text/utf8.h"

namespace varve {

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const auto [value, bytes] = decode_code_point(text);
    const auto within = [value](char32_t first, char32_t last) { return value >= first && value <= last; };
    const bool is_wide = within(0x1100, 0x115F) || within(0x2E80, 0xA4CF) || within(0xAC00, 0xD7A3) ||
                         within(0xF900, 0xFAFF) || within(0xFF01, 0xFF60) || within(0x1F300, 0x1FAFF);
    width += is_wide ? 2 : !(within(0x300, 0x36F) || within(0x200B, 0x200F) || within(0xFE00, 0xFE0F));
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return width;
}

}  // namespace varve
