#include <algorithm>

#include "core/simd.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block.h"
#include "storage/encoding/integers.h"
#include "storage/encoding/value_range.h"

namespace varve {
namespace {

static_assert(kStripeBytes <= Buffer::kPadding, "Decoders write whole stripes.");

template <typename T>
VARVE_SIMD void fill(T* out, size_t count, T value) {
  for (size_t i = 0; i < count; ++i) out[i] = value;
}

template <typename T>
VARVE_SIMD uint64_t total(const T* values, size_t count) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

// Each run writes at least a stripe, and the next one overwrites the excess: short runs then take no branch.
template <typename T>
VARVE_SIMD void expand_runs(const T* heads, const uint32_t* lengths, size_t runs, T* out) {
  for (size_t run = 0; run < runs; ++run) {
    const auto repeated = typename HalfStripe<T>::Lanes{} + heads[run];
    T* const end = out + lengths[run];
    do {
      reinterpret_cast<HalfStripe<T>*>(out)[0].lanes = repeated;
      reinterpret_cast<HalfStripe<T>*>(out)[1].lanes = repeated;
      out += kStripeBytes / sizeof(T);  // NOLINT(bugprone-sizeof-expression): it divides, to count values.
    } while (out < end);
    out = end;
  }
}

template <typename T>
VARVE_SIMD void scale(T* values, size_t count, T base, T step) {
  for (size_t i = 0; i < count; ++i) values[i] = base + values[i] * step;
}

template <typename T>
VARVE_SIMD void count_up(T* out, size_t count, T first, T step) {
  for (size_t i = 0; i < count; ++i, first += step) out[i] = first;
}

template <typename T>
void decode(ByteReader& in, size_t count, int depth, T* out);

template <typename T>
Buffer decode_to_buffer(ByteReader& in, size_t count, int depth) {
  Buffer values = Buffer::allocate_for<T>(count);
  decode(in, count, depth, values.as<T>());
  return values;
}

template <typename T>
void require_below(const Buffer& values, size_t count, size_t limit) {
  require_intact(count == 0 || value_range(values.as<T>(), count).second < limit, "a code is out of range");
}

size_t read_count(ByteReader& in, size_t most) {
  const uint64_t count = in.varint();
  require_intact(count <= most, "a nested array is too long");
  return count;
}

template <typename T>
void decode_packed(ByteReader& in, size_t count, T* out) {
  for (size_t start = 0; start < count; start += kFrameValues) {
    const size_t values = std::min(kFrameValues, count - start);
    const T base = in.fixed<T>();
    const unsigned bits = in.fixed<uint8_t>();
    require_intact(bits <= 8 * sizeof(T), "a packed width is too large");
    const char* packed = in.bytes(packed_bytes<T>(values, bits)).data();
    unpack_bits(packed, values, base, bits, out + start);
  }
}

template <typename T>
void decode_delta(ByteReader& in, size_t count, int depth, T* out) {
  require_intact(count > 0, "an empty array has a first value");
  T value = in.fixed<T>();
  if (next_is_constant(in)) {
    in.fixed<IntegerScheme>();
    return count_up(out, count, value, in.fixed<T>());
  }
  out[0] = value;
  decode(in, count - 1, depth, out + 1);
  for (size_t i = 1; i < count; ++i) out[i] = value += out[i];
}

template <typename T>
void decode_runs(ByteReader& in, size_t count, int depth, T* out) {
  const size_t runs = read_count(in, count);
  const Buffer heads = decode_to_buffer<T>(in, runs, depth);
  const Buffer lengths = decode_to_buffer<uint32_t>(in, runs, depth);
  require_intact(total(lengths.as<uint32_t>(), runs) == count, "runs do not add up");
  expand_runs(heads.as<T>(), lengths.as<uint32_t>(), runs, out);
}

template <typename T>
void decode_sparse(ByteReader& in, size_t count, int depth, T* out) {
  fill(out, count, in.fixed<T>());
  const size_t exceptions = read_count(in, count);
  const Buffer other_buffer = decode_to_buffer<T>(in, exceptions, depth);
  const Buffer gap_buffer = decode_to_buffer<uint32_t>(in, exceptions, depth);
  const T* others = other_buffer.as<T>();
  const auto* gaps = gap_buffer.as<uint32_t>();
  require_intact(total(gaps, exceptions) < count, "an exception is out of range");
  for (size_t i = 0; i < exceptions; ++i) *(out += gaps[i]) = others[i];
}

template <typename T>
void decode_dictionary(ByteReader& in, size_t count, int depth, T* out) {
  const size_t size = read_count(in, count);
  const Buffer entry_buffer = decode_to_buffer<T>(in, size, depth);
  const Buffer code_buffer = decode_to_buffer<uint16_t>(in, count, depth);
  require_below<uint16_t>(code_buffer, count, size);
  const T* entries = entry_buffer.as<T>();
  const auto* codes = code_buffer.as<uint16_t>();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) out[i] = entries[codes[i]];
}

template <typename T>
void decode_scaled(ByteReader& in, size_t count, int depth, T* out) {
  const T base = in.fixed<T>();
  const T step = in.fixed<T>();
  decode(in, count, depth, out);
  scale(out, count, base, step);
}

template <typename T>
void decode_counting(ByteReader& in, size_t count, int depth, T* out) {
  const size_t other_count = read_count(in, count);
  const Buffer flag_buffer = decode_to_buffer<uint8_t>(in, count, depth);
  const Buffer other_buffer = decode_to_buffer<T>(in, other_count, depth);
  require_below<uint8_t>(flag_buffer, count, 2);
  const auto* is_next = flag_buffer.as<uint8_t>();
  require_intact(total(is_next, count) == count - other_count, "counted values do not add up");

  const T* other = other_buffer.as<T>();
  T highest = 0;
  for (size_t i = 0; i < count; ++i) {
    const T next_mask = -static_cast<T>(is_next[i]);  // A branch here could not be predicted.
    const T given = *other & ~next_mask;
    other += 1 - is_next[i];
    out[i] = given | ((highest + 1) & next_mask);
    highest = std::max(highest, out[i]);
  }
}

// May write kStripeBytes past the last value.
template <typename T>
void decode(ByteReader& in, size_t count, int depth, T* out) {
  require_intact(depth <= kDeepestIntegerNesting, "encodings nest too deeply");
  switch (in.fixed<IntegerScheme>()) {
    case IntegerScheme::plain:
      in.bytes(count * sizeof(T)).copy(reinterpret_cast<char*>(out), count * sizeof(T));
      return;
    case IntegerScheme::constant: return fill(out, count, in.fixed<T>());
    case IntegerScheme::packed: return decode_packed(in, count, out);
    case IntegerScheme::delta: return decode_delta(in, count, depth + 1, out);
    case IntegerScheme::runs: return decode_runs(in, count, depth + 1, out);
    case IntegerScheme::sparse: return decode_sparse(in, count, depth + 1, out);
    case IntegerScheme::dictionary: return decode_dictionary(in, count, depth + 1, out);
    case IntegerScheme::scaled: return decode_scaled(in, count, depth + 1, out);
    case IntegerScheme::counting: return decode_counting(in, count, depth + 1, out);
  }
  fail_damaged("an encoding is unknown");
}

}  // namespace

template <typename T>
Buffer decode_integers(ByteReader& in, size_t count) {
  return decode_to_buffer<T>(in, count, 0);
}

template <typename T>
Buffer decode_positions(ByteReader& in, size_t count, size_t limit) {
  Buffer positions = decode_integers<T>(in, count);
  require_below<T>(positions, count, limit);
  return positions;
}

template Buffer decode_integers<uint8_t>(ByteReader&, size_t);
template Buffer decode_integers<uint16_t>(ByteReader&, size_t);
template Buffer decode_integers<uint32_t>(ByteReader&, size_t);
template Buffer decode_integers<uint64_t>(ByteReader&, size_t);
template Buffer decode_positions<uint8_t>(ByteReader&, size_t, size_t);
template Buffer decode_positions<uint32_t>(ByteReader&, size_t, size_t);

}  // namespace varve
