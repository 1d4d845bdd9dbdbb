// expr/functions/hashes/algorithms.h: hashes whose values never change, because people shard and sample by them.
//
// Each is the variant that ClickHouse uses, with a zero seed or key. For those of 128 bits, the low half is first.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/types/value.h"

namespace varve::hashes {

uint64_t city64(std::string_view bytes);  // CityHash 1.0.2; later releases give other values.
UInt128 city128(std::string_view bytes);
uint64_t city_pair(uint64_t first, uint64_t second);

UInt128 sip128(std::string_view bytes);  // The state of SipHash-2-4, folded in half.
uint64_t sip64(std::string_view bytes);

uint32_t murmur2_32(std::string_view bytes);
uint64_t murmur2_64(std::string_view bytes);
uint32_t murmur3_32(std::string_view bytes);
uint64_t murmur3_64(std::string_view bytes);
UInt128 murmur3_128(std::string_view bytes);

uint32_t int32(uint64_t number) noexcept;
uint64_t int64(uint64_t number) noexcept;

}  // namespace varve::hashes
