// storage/encoding/bit_packing.h: unsigned integers in only as many bits as they need above a common base.
//
// The values are dealt in turn to the lanes of a 64-byte stripe, and each lane is packed on its own. One shift then
// serves a whole stripe, so the same loop runs in vector registers for every width.
#pragma once

#include <cstddef>

namespace varve {

inline constexpr size_t kStripeBytes = 64;

// What one vector register holds, at any address.
template <typename T>
struct [[gnu::packed]] HalfStripe {
  using Lanes [[gnu::vector_size(kStripeBytes / 2)]] = T;
  Lanes lanes;
};

template <typename T>
size_t packed_bytes(size_t count, unsigned bits) {
  const size_t rows = (count * sizeof(T) + kStripeBytes - 1) / kStripeBytes;
  return (rows * bits + 8 * sizeof(T) - 1) / (8 * sizeof(T)) * kStripeBytes;
}

// Requires that every value - base, wrapping around, fits in `bits`. `zeroed_out` has packed_bytes() zero bytes.
template <typename T>
void pack_bits(const T* values, size_t count, T base, unsigned bits, char* zeroed_out);

// Writes whole stripes, so up to kStripeBytes past the last value.
template <typename T>
void unpack_bits(const char* packed, size_t count, T base, unsigned bits, T* out);

}  // namespace varve
