// core/hash.h: hashes for tables in memory. They may change between releases, so never store one.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/types/string_ref.h"

namespace varve {

// Folds `word` into `hash`. The high bits of the result are the best mixed, so tables index with those.
inline uint64_t mix_hash(uint64_t hash, uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ word ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) * 0xd6e8feb86659fd93;
}

uint64_t hash_bytes(std::string_view bytes);

inline uint64_t hash_string(const StringRef& text) {
  return text.is_inline() ? mix_hash(mix_hash(0, text.head()), text.tail()) : hash_bytes(text.view());
}

}  // namespace varve
