// core/vector/sort_word.h: a value as 64-bit words that compare, one level after another, as the values sort.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/vector/sort.h"

namespace varve {

inline constexpr uint64_t kWordSignBit = uint64_t{1} << 63;
inline constexpr size_t kStringWordBytes = 7;

// The `level`th word of a number. Only 128-bit integers have a second.
template <typename T>
uint64_t sort_word(T value, size_t level, SortOrder order) {
  uint64_t word = 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return order.nulls_first ? 0 : UINT64_MAX;
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // Adding zero turns -0 into 0.
    word = bits & kWordSignBit ? ~bits : bits | kWordSignBit;
  } else if constexpr (sizeof(T) == 16) {
    word = level > 0 ? static_cast<uint64_t>(value) : (value >> 64) ^ (std::is_signed_v<T> ? kWordSignBit : 0);
  } else {
    word = static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kWordSignBit : 0);
  }
  return order.descending ? ~word : word;
}

// Seven bytes of the string, and then how many remain, up to eight.
inline uint64_t sort_word(const StringRef& text, size_t level, SortOrder order) {
  const size_t offset = level * kStringWordBytes;
  const size_t remaining = text.size() - offset;
  uint64_t bytes = 0;
  if (remaining > kStringWordBytes) {
    std::memcpy(&bytes, text.data() + offset, sizeof(bytes));
  } else {
    std::memcpy(&bytes, text.data() + offset, remaining);
  }
  const uint64_t word = (__builtin_bswap64(bytes) & ~uint64_t{0xff}) | std::min(remaining, kStringWordBytes + 1);
  return order.descending ? ~word : word;
}

}  // namespace varve
