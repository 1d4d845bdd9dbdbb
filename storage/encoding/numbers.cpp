#include "storage/encoding/numbers.h"

#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "storage/encoding/block.h"
#include "storage/encoding/integers.h"

namespace varve {
namespace {

constexpr std::array kPowersOfTen = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
constexpr uint8_t kStoredAsBits = 0xff;  // In place of the number of decimal places.

// Adding this to a double below kLargestScaled rounds it, and leaves the integer in the low bits of the sum.
constexpr double kRounder = 0x1.8p52;
constexpr double kLargestScaled = 0x1p50;

template <typename Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;

template <typename Float>
Float unscaled(uint64_t digits, double power) {
  return (std::bit_cast<double>(digits + std::bit_cast<uint64_t>(kRounder)) - kRounder) / power;
}

// Nothing unless the digits give the same bits back.
template <typename Float>
std::optional<uint64_t> scaled(Float value, double power) {
  if (!(std::abs(value * power) < kLargestScaled)) return std::nullopt;
  const uint64_t digits = std::bit_cast<uint64_t>(value * power + kRounder) - std::bit_cast<uint64_t>(kRounder);
  using Bits = BitsOf<Float>;
  if (std::bit_cast<Bits>(unscaled<Float>(digits, power)) != std::bit_cast<Bits>(value)) return std::nullopt;
  return digits;
}

template <typename Float>
VARVE_SIMD void unscale_all(const uint64_t* __restrict digits, size_t count, double power, Float* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = unscaled<Float>(digits[i], power);
}

// The number of decimal places that stores a sample in the fewest bits.
template <typename Float>
uint8_t choose_places(std::span<const Float> values) {
  constexpr size_t kSampleValues = 48;
  constexpr size_t kValueBits = 8 * sizeof(Float);
  constexpr size_t kExceptionBits = kValueBits + 16;
  const size_t stride = values.size() / kSampleValues + 1;
  const size_t sampled = (values.size() + stride - 1) / stride;

  uint8_t best_places = kStoredAsBits;
  size_t best_bits = sampled * kValueBits * 7 / 8;
  for (size_t places = 0; places < kPowersOfTen.size(); ++places) {
    size_t exceptions = 0;
    int64_t largest = 0;
    for (size_t i = 0; i < values.size(); i += stride) {
      const auto digits = scaled(values[i], kPowersOfTen[places]);
      exceptions += !digits;
      largest = std::max(largest, std::abs(static_cast<int64_t>(digits.value_or(0))));
    }
    const size_t bits = sampled * std::bit_width(static_cast<uint64_t>(largest)) + exceptions * kExceptionBits;
    if (bits < best_bits) std::tie(best_places, best_bits) = std::pair(places, bits);
    if (exceptions == 0) break;
  }
  return best_places;
}

template <typename Float>
void encode_floats(const Vector& source, std::string& out) {
  using Bits = BitsOf<Float>;
  const auto values = source.values<Float>();
  const uint8_t places = choose_places(values);
  ByteWriter(out).fixed(places);
  if (places == kStoredAsBits) return encode_integers(source.values<Bits>(), out);

  std::vector<uint64_t> digits(values.size());
  std::vector<uint32_t> exception_rows;
  std::vector<Bits> exceptions;
  uint64_t latest = 0;  // An exception repeats its neighbour, so that it does not widen the frame.
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto exact = scaled(values[i], kPowersOfTen[places])) {
      latest = *exact;
    } else {
      exception_rows.push_back(i);
      exceptions.push_back(std::bit_cast<Bits>(values[i]));
    }
    digits[i] = latest;
  }
  encode_integers<uint64_t>(digits, out);
  ByteWriter(out).varint(exceptions.size());
  if (exceptions.empty()) return;
  encode_integers<uint32_t>(exception_rows, out);
  encode_integers<Bits>(exceptions, out);
}

template <typename Float>
Buffer decode_floats(ByteReader& in, size_t count) {
  using Bits = BitsOf<Float>;
  const auto places = in.fixed<uint8_t>();
  if (places == kStoredAsBits) return decode_integers<Bits>(in, count);
  require_intact(places < kPowersOfTen.size(), "a float has too many decimal places");

  Buffer values = Buffer::allocate_for<Float>(count);
  const Buffer digits = decode_integers<uint64_t>(in, count);
  unscale_all(digits.as<uint64_t>(), count, kPowersOfTen[places], values.as<Float>());

  const uint64_t exception_count = in.varint();
  if (exception_count == 0) return values;
  require_intact(exception_count <= count, "floats have too many exceptions");
  const Buffer rows = decode_positions<uint32_t>(in, exception_count, count);
  const Buffer exceptions = decode_integers<Bits>(in, exception_count);
  for (size_t i = 0; i < exception_count; ++i) values.as<Bits>()[rows.as<uint32_t>()[i]] = exceptions.as<Bits>()[i];
  return values;
}

void encode_halves(std::span<const UInt128> values, std::string& out) {
  std::vector<uint64_t> halves(values.size());
  for (const int shift : {0, 64}) {
    for (size_t i = 0; i < values.size(); ++i) halves[i] = values[i] >> shift;
    encode_integers<uint64_t>(halves, out);
  }
}

Buffer decode_halves(ByteReader& in, size_t count) {
  Buffer values = Buffer::allocate_for<UInt128>(count);
  const Buffer low = decode_integers<uint64_t>(in, count);
  const Buffer high = decode_integers<uint64_t>(in, count);
  for (size_t i = 0; i < count; ++i) {
    values.as<UInt128>()[i] = UInt128{high.as<uint64_t>()[i]} << 64 | low.as<uint64_t>()[i];
  }
  return values;
}

}  // namespace

void encode_numbers(const Vector& values, std::string& out) {
  if (values.type().physical() == Physical::f32) return encode_floats<float>(values, out);
  if (values.type().physical() == Physical::f64) return encode_floats<double>(values, out);
  dispatch_width(values.type().width(), [&]<typename T>() {
    if constexpr (sizeof(T) == 16) {
      encode_halves(values.values<T>(), out);
    } else {
      encode_integers(values.values<T>(), out);
    }
  });
}

Vector decode_numbers(ByteReader& in, const Type& type, size_t count) {
  if (type.physical() == Physical::f32) return Vector::wrap(type, decode_floats<float>(in, count), count);
  if (type.physical() == Physical::f64) return Vector::wrap(type, decode_floats<double>(in, count), count);
  return dispatch_width(type.width(), [&]<typename T>() {
    if constexpr (sizeof(T) == 16) {
      return Vector::wrap(type, decode_halves(in, count), count);
    } else {
      if (next_is_constant(in)) return Vector::constant(Vector::wrap(type, decode_integers<T>(in, 1), 1), 0, count);
      return Vector::wrap(type, decode_integers<T>(in, count), count);
    }
  });
}

}  // namespace varve
