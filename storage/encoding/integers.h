// storage/encoding/integers.h: lightweight encodings of an array of integers.
//
// An encoded array names its scheme in its first byte, and most schemes hold further encoded arrays. It does not hold
// its own length. T is an unsigned integer of up to 64 bits; arithmetic wraps, so signed values fare as well.
#pragma once

#include <span>
#include <string>

#include "core/io/bytes.h"
#include "core/memory/buffer.h"

namespace varve {

// Stored: never renumber.
enum class IntegerScheme : uint8_t {
  plain,       // The values.
  constant,    // One value.
  packed,      // For each kFrameValues values: a base, a width, and the packed bits.
  delta,       // The first value; the differences.
  runs,        // The number of runs; their values; their lengths.
  sparse,      // The usual value and the number of others; the others; the gaps between them.
  dictionary,  // The number of distinct values; those values; a 16-bit code for each row.
  scaled,      // A base and a step; how many steps each value is from the base.
  counting,    // The number of others; for each row, whether it is one above all before it; the others.
};

inline constexpr size_t kFrameValues = 1024;
inline constexpr int kDeepestIntegerNesting = 3;

// Picks the schemes by their size and their cost to decode. The bytes depend only on the values.
template <typename T>
void encode_integers(std::span<const T> values, std::string& out);

template <typename T>
Buffer decode_integers(ByteReader& in, size_t count);

// Like decode_integers(), and checks that every value is below `limit`.
template <typename T>
Buffer decode_positions(ByteReader& in, size_t count, size_t limit);

inline bool next_is_constant(ByteReader in) { return in.fixed<IntegerScheme>() == IntegerScheme::constant; }

}  // namespace varve
