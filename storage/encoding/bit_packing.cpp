#include "storage/encoding/bit_packing.h"

#include <algorithm>
#include <cstdint>

#include "core/simd.h"

namespace varve {
namespace {

template <typename T>
constexpr unsigned kWordBits = 8 * sizeof(T);

template <typename T>
constexpr size_t kLanes = kStripeBytes / sizeof(T);

template <typename T>
VARVE_SIMD void pack_rows(const T* values, size_t first_row, size_t rows, T base, unsigned bits, char* out) {
  for (size_t row = 0; row < rows; ++row) {
    const size_t bit = (first_row + row) * bits;
    const unsigned shift = bit % kWordBits<T>;
    const auto* source = reinterpret_cast<const HalfStripe<T>*>(values + row * kLanes<T>);
    auto* words = reinterpret_cast<HalfStripe<T>*>(out + bit / kWordBits<T> * kStripeBytes);
    for (size_t half = 0; half < 2; ++half) {
      const auto offsets = source[half].lanes - base;
      words[half].lanes |= offsets << shift;
      if (shift + bits > kWordBits<T>) words[half + 2].lanes = offsets >> (kWordBits<T> - shift);
    }
  }
}

template <typename T>
VARVE_SIMD void unpack_rows(const char* packed, size_t rows, T base, unsigned bits, T* out) {
  const T mask = static_cast<T>(~uint64_t{0} >> (64 - bits));
  for (size_t row = 0; row < rows; ++row) {
    const size_t bit = row * bits;
    const unsigned shift = bit % kWordBits<T>;
    const auto* words = reinterpret_cast<const HalfStripe<T>*>(packed + bit / kWordBits<T> * kStripeBytes);
    auto* target = reinterpret_cast<HalfStripe<T>*>(out + row * kLanes<T>);
    if (shift + bits > kWordBits<T>) {
      const unsigned back = kWordBits<T> - shift;
      target[0].lanes = ((words[0].lanes >> shift | words[2].lanes << back) & mask) + base;
      target[1].lanes = ((words[1].lanes >> shift | words[3].lanes << back) & mask) + base;
    } else {
      target[0].lanes = (words[0].lanes >> shift & mask) + base;
      target[1].lanes = (words[1].lanes >> shift & mask) + base;
    }
  }
}

}  // namespace

template <typename T>
void pack_bits(const T* values, size_t count, T base, unsigned bits, char* zeroed_out) {
  if (bits == 0) return;
  const size_t whole_rows = count / kLanes<T>;
  pack_rows(values, 0, whole_rows, base, bits, zeroed_out);
  if (count % kLanes<T> == 0) return;

  T last_row[kLanes<T>];
  std::fill_n(last_row, kLanes<T>, base);
  std::copy_n(values + whole_rows * kLanes<T>, count % kLanes<T>, last_row);
  pack_rows(last_row, whole_rows, 1, base, bits, zeroed_out);
}

template <typename T>
void unpack_bits(const char* packed, size_t count, T base, unsigned bits, T* out) {
  if (bits == 0) {
    std::fill_n(out, count, base);
  } else {
    unpack_rows(packed, (count + kLanes<T> - 1) / kLanes<T>, base, bits, out);
  }
}

template void pack_bits(const uint8_t*, size_t, uint8_t, unsigned, char*);
template void pack_bits(const uint16_t*, size_t, uint16_t, unsigned, char*);
template void pack_bits(const uint32_t*, size_t, uint32_t, unsigned, char*);
template void pack_bits(const uint64_t*, size_t, uint64_t, unsigned, char*);
template void unpack_bits(const char*, size_t, uint8_t, unsigned, uint8_t*);
template void unpack_bits(const char*, size_t, uint16_t, unsigned, uint16_t*);
template void unpack_bits(const char*, size_t, uint32_t, unsigned, uint32_t*);
template void unpack_bits(const char*, size_t, uint64_t, unsigned, uint64_t*);

}  // namespace varve
