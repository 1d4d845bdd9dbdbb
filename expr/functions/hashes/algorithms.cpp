#include "expr/functions/hashes/algorithms.h"

#include <array>
#include <bit>

#include "core/io/bytes.h"

namespace varve::hashes {
namespace {

using std::rotl;
using std::rotr;

uint64_t word_at(std::string_view bytes, size_t offset) { return load_unaligned<uint64_t>(bytes.data() + offset); }
uint32_t half_word_at(std::string_view bytes, size_t offset) { return load_unaligned<uint32_t>(bytes.data() + offset); }

// The bytes after the last whole T, padded with zeros.
template <typename T>
T tail_of(std::string_view bytes) {
  T tail = 0;
  bytes.substr(bytes.size() - bytes.size() % sizeof(T)).copy(reinterpret_cast<char*>(&tail), sizeof(T));
  return tail;
}

uint64_t fold_halves(UInt128 hash) { return static_cast<uint64_t>(hash) ^ static_cast<uint64_t>(hash >> 64); }

uint64_t shift_mix(uint64_t value) { return value ^ value >> 47; }

uint64_t avalanche(uint64_t value) {
  value = (value ^ value >> 33) * 0xff51afd7ed558ccd;
  value = (value ^ value >> 33) * 0xc4ceb9fe1a85ec53;
  return value ^ value >> 33;
}

constexpr std::array<uint64_t, 4> kCity = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                                           0xc949d7c7509e6557};

struct Pair {
  uint64_t first;
  uint64_t second;
};

uint64_t city_up_to_16(std::string_view bytes) {
  const size_t size = bytes.size();
  if (size > 8) {
    const uint64_t last = word_at(bytes, size - 8);
    return city_pair(word_at(bytes, 0), rotr(last + size, static_cast<int>(size))) ^ last;
  }
  if (size >= 4) return city_pair(size + (uint64_t{half_word_at(bytes, 0)} << 3), half_word_at(bytes, size - 4));
  if (size == 0) return kCity[2];
  const auto byte_at = [&](size_t offset) -> uint64_t { return static_cast<uint8_t>(bytes[offset]); };
  const uint64_t front = byte_at(0) + (byte_at(size / 2) << 8);
  const uint64_t back = size + (byte_at(size - 1) << 2);
  return shift_mix(front * kCity[2] ^ back * kCity[3]) * kCity[2];
}

uint64_t city_up_to_32(std::string_view bytes) {
  const size_t size = bytes.size();
  const uint64_t first = word_at(bytes, 0) * kCity[1];
  const uint64_t second = word_at(bytes, 8);
  const uint64_t last = word_at(bytes, size - 8) * kCity[2];
  return city_pair(rotr(first - second, 43) + rotr(last, 30) + word_at(bytes, size - 16) * kCity[0],
                   first + rotr(second ^ kCity[3], 20) - last + size);
}

uint64_t city_up_to_64(std::string_view bytes) {
  const size_t size = bytes.size();
  const auto mix_half = [&](uint64_t start, size_t offset) -> Pair {
    const uint64_t middle = start + word_at(bytes, offset + 8);
    const uint64_t end = middle + word_at(bytes, offset + 16);
    const uint64_t last = word_at(bytes, offset + 24);
    return {end + last, rotr(start + last, 52) + rotr(end, 31) + rotr(start, 37) + rotr(middle, 7)};
  };
  const Pair front = mix_half(word_at(bytes, 0) + (size + word_at(bytes, size - 16)) * kCity[0], 0);
  const Pair back = mix_half(word_at(bytes, 16) + word_at(bytes, size - 32), size - 32);
  const uint64_t both = shift_mix((front.first + back.second) * kCity[2] + (back.first + front.second) * kCity[0]);
  return shift_mix(both * kCity[0] + front.second) * kCity[2];
}

// Mixes the 32 bytes at `offset` into `seeds`.
Pair city_block(std::string_view bytes, size_t offset, Pair seeds) {
  const uint64_t start = seeds.first + word_at(bytes, offset);
  const uint64_t sum = start + word_at(bytes, offset + 8) + word_at(bytes, offset + 16);
  const uint64_t last = word_at(bytes, offset + 24);
  return {sum + last, rotr(seeds.second + start + last, 21) + rotr(sum, 44) + start};
}

struct CityState {
  uint64_t x;
  uint64_t y;
  uint64_t z;
  Pair front;
  Pair back;
};

// Mixes in the bytes before `end`, 64 at a time.
CityState city_rounds(std::string_view bytes, size_t end, CityState state) {
  const uint64_t prime = kCity[1];
  auto& [x, y, z, front, back] = state;
  for (size_t offset = 0; offset < end; offset += 64) {
    x = rotr(x + y + front.first + word_at(bytes, offset + 16), 37) * prime ^ back.second;
    y = rotr(y + front.second + word_at(bytes, offset + 48), 42) * prime ^ front.first;
    z = rotr(z ^ back.first, 33);
    front = city_block(bytes, offset, {front.second * prime, x + back.first});
    back = city_block(bytes, offset + 32, {z + back.second, y});
    std::swap(x, z);
  }
  return state;
}

uint64_t city_long(std::string_view bytes) {
  const size_t size = bytes.size();
  const uint64_t prime = kCity[1];
  CityState start{.y = word_at(bytes, size - 16) ^ prime};
  start.front = city_block(bytes, size - 64, {size, start.y});
  start.back = city_block(bytes, size - 32, {size * prime, kCity[0]});
  start.z = (word_at(bytes, size - 56) ^ kCity[0]) + shift_mix(start.front.second) * prime;
  start.x = rotr(start.z + word_at(bytes, 0), 39) * prime;
  start.y = rotr(start.y, 33) * prime;
  const auto [x, y, z, front, back] = city_rounds(bytes, (size - 1) / 64 * 64, start);
  return city_pair(city_pair(front.first, back.first) + shift_mix(y) * prime + z,
                   city_pair(front.second, back.second) + x);
}

Pair city128_short(std::string_view bytes, Pair seed) {
  const size_t size = bytes.size();
  const uint64_t prime = kCity[1];
  auto [a, b] = seed;
  uint64_t c = 0;
  uint64_t d = 0;
  if (size <= 16) {
    a = shift_mix(a * prime) * prime;
    c = b * prime + city_up_to_16(bytes);
    d = shift_mix(a + (size >= 8 ? word_at(bytes, 0) : c));
  } else {
    c = city_pair(word_at(bytes, size - 8) + prime, a);
    d = city_pair(b + size, c + word_at(bytes, size - 16));
    a += d;
  }
  for (size_t offset = 0; offset + 16 < size; offset += 16) {
    a = (a ^ shift_mix(word_at(bytes, offset) * prime) * prime) * prime;
    b ^= a;
    c = (c ^ shift_mix(word_at(bytes, offset + 8) * prime) * prime) * prime;
    d ^= c;
  }
  a = city_pair(a, c);
  b = city_pair(d, b);
  return {a ^ b, city_pair(b, a)};
}

Pair city128_long(std::string_view bytes, Pair seed) {
  const size_t size = bytes.size();
  const uint64_t prime = kCity[1];
  CityState start{.x = seed.first, .y = seed.second, .z = size * prime};
  start.front.first = rotr(start.y ^ prime, 49) * prime + word_at(bytes, 0);
  start.front.second = rotr(start.front.first, 42) * prime + word_at(bytes, 8);
  start.back = {rotr(start.y + start.z, 35) * prime + start.x, rotr(start.x + word_at(bytes, 88), 53) * prime};
  auto [x, y, z, front, back] = city_rounds(bytes, size / 128 * 128, start);

  y += rotr(back.first, 37) * kCity[0] + z;
  x += rotr(front.first + z, 49) * kCity[0];
  for (size_t from_end = 32; from_end - 32 < size % 128; from_end += 32) {
    y = rotr(y - x, 42) * kCity[0] + front.second;
    back.first += word_at(bytes, size - from_end + 16);
    x = rotr(x, 49) * kCity[0] + back.first;
    back.first += front.first;
    front = city_block(bytes, size - from_end, front);
  }
  x = city_pair(x, front.first);
  y = city_pair(y, back.first);
  return {city_pair(x + front.second, back.second) + y, city_pair(x + back.second, y + front.second)};
}

using SipState = std::array<uint64_t, 4>;

void sip_rounds(SipState& state, int count) {
  const auto add_rotate_xor = [](uint64_t& sum, uint64_t& mixed, int bits) {
    sum += mixed;
    mixed = rotl(mixed, bits) ^ sum;
  };
  for (int round = 0; round < count; ++round) {
    add_rotate_xor(state[0], state[1], 13);
    add_rotate_xor(state[2], state[3], 16);
    state[0] = rotl(state[0], 32);
    add_rotate_xor(state[0], state[3], 21);
    add_rotate_xor(state[2], state[1], 17);
    state[2] = rotl(state[2], 32);
  }
}

}  // namespace

uint64_t city_pair(uint64_t first, uint64_t second) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return shift_mix((second ^ shift_mix((first ^ second) * kFactor)) * kFactor) * kFactor;
}

uint64_t city64(std::string_view bytes) {
  if (bytes.size() <= 16) return city_up_to_16(bytes);
  if (bytes.size() <= 32) return city_up_to_32(bytes);
  return bytes.size() <= 64 ? city_up_to_64(bytes) : city_long(bytes);
}

UInt128 city128(std::string_view bytes) {
  Pair seed{kCity[0], kCity[1]};
  if (bytes.size() >= 16) {
    seed = {word_at(bytes, 0) ^ kCity[3], word_at(bytes, 8)};
    bytes.remove_prefix(16);
  } else if (bytes.size() >= 8) {
    seed = {word_at(bytes, 0) ^ bytes.size() * kCity[0], word_at(bytes, bytes.size() - 8) ^ kCity[1]};
    bytes = {};
  }
  const Pair hash = bytes.size() < 128 ? city128_short(bytes, seed) : city128_long(bytes, seed);
  return UInt128{hash.second} << 64 | hash.first;
}

UInt128 sip128(std::string_view bytes) {
  SipState state = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
  const auto absorb = [&](uint64_t word) {
    state[3] ^= word;
    sip_rounds(state, 2);
    state[0] ^= word;
  };
  for (size_t offset = 0; offset + 8 <= bytes.size(); offset += 8) absorb(word_at(bytes, offset));
  absorb(tail_of<uint64_t>(bytes) | bytes.size() << 56);
  state[2] ^= 0xff;
  sip_rounds(state, 4);
  return UInt128{state[2] ^ state[3]} << 64 | (state[0] ^ state[1]);
}

uint64_t sip64(std::string_view bytes) { return fold_halves(sip128(bytes)); }

uint32_t murmur2_32(std::string_view bytes) {
  constexpr uint32_t kFactor = 0x5bd1e995;
  auto hash = static_cast<uint32_t>(bytes.size());
  for (size_t offset = 0; offset + 4 <= bytes.size(); offset += 4) {
    const uint32_t word = half_word_at(bytes, offset) * kFactor;
    hash = hash * kFactor ^ (word ^ word >> 24) * kFactor;
  }
  if (bytes.size() % 4 != 0) hash = (hash ^ tail_of<uint32_t>(bytes)) * kFactor;
  hash = (hash ^ hash >> 13) * kFactor;
  return hash ^ hash >> 15;
}

uint64_t murmur2_64(std::string_view bytes) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  uint64_t hash = bytes.size() * kFactor;
  for (size_t offset = 0; offset + 8 <= bytes.size(); offset += 8) {
    hash = (hash ^ shift_mix(word_at(bytes, offset) * kFactor) * kFactor) * kFactor;
  }
  if (bytes.size() % 8 != 0) hash = (hash ^ tail_of<uint64_t>(bytes)) * kFactor;
  return shift_mix(shift_mix(hash) * kFactor);
}

uint32_t murmur3_32(std::string_view bytes) {
  const auto scramble = [](uint32_t word) { return rotl(word * 0xcc9e2d51, 15) * 0x1b873593; };
  uint32_t hash = 0;
  for (size_t offset = 0; offset + 4 <= bytes.size(); offset += 4) {
    hash = rotl(hash ^ scramble(half_word_at(bytes, offset)), 13) * 5 + 0xe6546b64;
  }
  hash ^= scramble(tail_of<uint32_t>(bytes)) ^ static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

UInt128 murmur3_128(std::string_view bytes) {
  constexpr Pair kFactors = {0x87c37b91114253d5, 0x4cf5ad432745937f};
  const auto scramble_low = [&](uint64_t word) { return rotl(word * kFactors.first, 31) * kFactors.second; };
  const auto scramble_high = [&](uint64_t word) { return rotl(word * kFactors.second, 33) * kFactors.first; };
  uint64_t low = 0;
  uint64_t high = 0;
  for (size_t offset = 0; offset + 16 <= bytes.size(); offset += 16) {
    low = (rotl(low ^ scramble_low(word_at(bytes, offset)), 27) + high) * 5 + 0x52dce729;
    high = (rotl(high ^ scramble_high(word_at(bytes, offset + 8)), 31) + low) * 5 + 0x38495ab5;
  }
  const auto tail = tail_of<UInt128>(bytes);
  low ^= scramble_low(static_cast<uint64_t>(tail)) ^ bytes.size();
  high ^= scramble_high(static_cast<uint64_t>(tail >> 64)) ^ bytes.size();
  low += high;
  high = avalanche(high + low);
  low = avalanche(low) + high;
  return UInt128{high + low} << 64 | low;
}

uint64_t murmur3_64(std::string_view bytes) { return fold_halves(murmur3_128(bytes)); }

uint32_t int32(uint64_t number) noexcept {
  number ^= 0x75d9543de018bf45;
  number = ~number + (number << 18);
  number = (number ^ rotr(number, 31)) * 21;
  number = (number ^ rotr(number, 11)) * 65;
  return static_cast<uint32_t>(number ^ rotr(number, 22));
}

uint64_t int64(uint64_t number) noexcept { return avalanche(number ^ 0x4cf2d2baae6da887); }

}  // namespace varve::hashes
