// expr/functions/strings/substring_search.h: finds one string in another, in linear time.
#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "core/text/byte_scanner.h"

namespace varve {

// The first place of `needle`, or npos. It tests 16 places at once for the needle's first and last byte, and reads
// nothing outside the two strings.
inline size_t find_substring(std::string_view text, std::string_view needle) {
  constexpr size_t kWindow = 16;
  constexpr size_t kLongNeedle = 32;  // Past this, comparing at each place could take quadratic time.
  if (needle.size() > kLongNeedle) {
    const void* found = memmem(text.data(), text.size(), needle.data(), needle.size());
    return found ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
  }
  if (needle.size() == 1) return text.find(needle[0]);
  if (needle.empty() || text.size() < needle.size() + kWindow - 1) return text.find(needle);
  const size_t last_window = text.size() - needle.size() + 1 - kWindow;
  for (size_t start = 0;; start = std::min(start + kWindow, last_window)) {
    const char* window = text.data() + start;
    uint32_t places =
        match_16_bytes<1>(window, {needle.front()}) & match_16_bytes<1>(window + needle.size() - 1, {needle.back()});
    for (; places != 0; places &= places - 1) {
      const int place = std::countr_zero(places);
      if (std::memcmp(window + place, needle.data(), needle.size()) == 0) return start + place;
    }
    if (start == last_window) return std::string_view::npos;
  }
}

}  // namespace varve
