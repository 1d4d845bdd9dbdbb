// core/text/byte_scanner.h: finds given bytes in text, 64 positions at a time.
//
// It reads up to 63 bytes past the end of the text, as the padding of a Buffer allows.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace varve {

// Bit i is set if byte i of the 16 at `bytes` is one of `wanted`.
template <size_t kCount>
uint32_t match_16_bytes(const char* bytes, const std::array<char, kCount>& wanted) {
#ifdef __SSE2__
  const __m128i loaded = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  __m128i matches = _mm_setzero_si128();
#pragma GCC unroll 8
  for (const char byte : wanted) matches = _mm_or_si128(matches, _mm_cmpeq_epi8(loaded, _mm_set1_epi8(byte)));
  return _mm_movemask_epi8(matches);
#else
  uint32_t mask = 0;
  for (size_t i = 0; i < 16; ++i) {
    for (const char byte : wanted) mask |= uint32_t{bytes[i] == byte} << i;
  }
  return mask;
#endif
}

template <size_t kCount>
class ByteScanner {
 public:
  ByteScanner(std::string_view text, std::array<char, kCount> wanted)
      : end_(text.data() + text.size()), wanted_(wanted) {
    seek(text.begin());
  }

  // The next wanted byte; or the end of the text, again and again.
  const char* next() {
    while (mask_ == 0) {
      if (end_ - window_ <= kWindow) return end_;
      seek(window_ + kWindow);
    }
    const char* found = window_ + std::countr_zero(mask_);
    mask_ &= mask_ - 1;
    return found;
  }

  // Goes on from `position`, which is at most the end.
  void seek(const char* position) {
    window_ = position;
    mask_ = 0;
#pragma GCC unroll 4
    for (int i = 0; i < kWindow; i += 16) mask_ |= uint64_t{match_16_bytes(window_ + i, wanted_)} << i;
    if (end_ - window_ < kWindow) mask_ &= (uint64_t{1} << (end_ - window_)) - 1;
  }

 private:
  static constexpr int kWindow = 64;

  const char* end_;
  std::array<char, kCount> wanted_;
  const char* window_ = nullptr;
  uint64_t mask_ = 0;
};

}  // namespace varve
