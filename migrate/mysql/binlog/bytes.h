// migrate/mysql/binlog/bytes.h: the ways in which the binlog writes numbers.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.h"
#include "core/io/bytes.h"

namespace varve::mysql {

// Both take at most 8 bytes.
inline uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

inline uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// One byte, or a mark and then 2, 3 or 8.
inline uint64_t read_packed(ByteReader& in) {
  const auto first = in.fixed<uint8_t>();
  return first < 0xFC ? first : little_endian(in.bytes(first == 0xFC ? 2 : first == 0xFD ? 3 : 8));
}

inline bool has_bit(std::string_view bitmap, size_t bit) { return (bitmap[bit / 8] >> bit % 8 & 1) != 0; }

[[noreturn]] inline void fail_damaged(std::string_view what) {
  throw Error(ErrorCode::CORRUPTED_DATA, "The binlog has a damaged {}.", what);
}

}  // namespace varve::mysql
