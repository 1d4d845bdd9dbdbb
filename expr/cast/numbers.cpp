// Conversions between integers and floats.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"

namespace varve {
namespace {

bool stores_signed(const Type& type) { return type.physical() >= Physical::i8 && type.physical() <= Physical::i128; }

template <typename From, typename To>
VARVE_SIMD void copy_as(const From* source, size_t rows, To* __restrict target) {
  for (size_t row = 0; row < rows; ++row) target[row] = static_cast<To>(source[row]);
}

template <typename From, typename To>
Vector copied_as(const Vector& source, const Type& target) {
  Vector result = Vector::allocate(target, source.size());
  copy_as(source.values<From>().data(), source.size(), result.mutable_values<To>().data());
  return result;
}

template <typename T>
VARVE_SIMD void mark_outside(const T* values, size_t rows, T least, T most, uint8_t* __restrict outside) {
  for (size_t row = 0; row < rows; ++row) outside[row] = (values[row] < least) | (values[row] > most);
}

template <typename Predicate>
Buffer mark_doubles(const Vector& floats, const Predicate& fails) {
  const Vector doubles = wrap_numbers(floats, TypeId::float64);
  const std::span<const double> values = doubles.values<double>();
  Buffer failed = Buffer::allocate(values.size());
  for (size_t row = 0; row < values.size(); ++row) failed.as<bool>()[row] = fails(values[row]);
  return failed;
}

// Past the range of Wide, where C++ leaves the result undefined, it is Wide's lowest value.
template <typename Wide>
Vector truncate_floats(const Vector& source) {
  using Unsigned = std::make_unsigned_t<Wide>;
  constexpr auto kLowest = static_cast<double>(std::numeric_limits<Wide>::min());
  const Vector doubles = wrap_numbers(source, TypeId::float64);
  const std::span<const double> values = doubles.values<double>();
  Vector result = Vector::allocate(Type::integer(true, sizeof(Wide)), source.size());
  const std::span<Wide> integers = result.mutable_values<Wide>();
  for (size_t row = 0; row < values.size(); ++row) {
    const double value = values[row];
    if (value >= kLowest && value < -kLowest) {
      integers[row] = static_cast<Wide>(value);
    } else {
      integers[row] = value > 0 && value < -2 * kLowest ? static_cast<Unsigned>(value) : static_cast<Wide>(kLowest);
    }
  }
  return result;
}

Buffer check_integers(const Vector& source, const Type& target) {
  const size_t unused_bits = 128 - 8 * target.width();
  if (stores_signed(target)) {
    const Int128 most = std::numeric_limits<Int128>::max() >> unused_bits;
    return outside_range(source, -most - 1, most);
  }
  if (source.type().physical() == target.physical()) return {};
  return outside_range(source, 0, unused_bits == 0 ? std::numeric_limits<Int128>::max() : ~UInt128{0} >> unused_bits);
}

Buffer check_floats_as_integers(const Vector& source, const Type& target, Strictness strictness) {
  if (strictness == Strictness::wrap) return mark_doubles(source, [](double value) { return !std::isfinite(value); });
  const double end = std::ldexp(1, static_cast<int>(8 * target.width()) - stores_signed(target));
  const double start = stores_signed(target) ? -end : 0;
  return mark_doubles(source, [&](double value) {
    const double whole = std::trunc(value);
    return !(whole >= start && whole < end) || (strictness == Strictness::exact && whole != value);
  });
}

Buffer check_as_floats(const Vector& source, const Vector& result, Strictness strictness) {
  if (strictness == Strictness::wrap || result.type().physical() == source.type().physical()) return {};
  if (source.type().is_float()) {
    if (result.type().width() > source.type().width()) return {};
    return mark_doubles(source, [&](double value) {
      const auto narrow = static_cast<float>(value);
      return std::isfinite(value) && (strictness == Strictness::exact ? narrow != value : std::isinf(narrow));
    });
  }
  if (strictness == Strictness::range) return {};
  const Conversion back = convert_numbers(result, source.type(), Strictness::exact);
  dispatch_width(source.type().width(), [&]<typename T>() {
    for (size_t row = 0; row < source.size(); ++row) {
      back.failed.as<bool>()[row] |= back.values.values<T>()[row] != source.values<T>()[row];
    }
  });
  return back.failed;
}

}  // namespace

Vector wrap_numbers(const Vector& source, const Type& target) {
  const Type& from = source.type();
  if (from.is_float() == target.is_float() && from.width() == target.width()) {
    return Vector::wrap(target, source.data(), source.size());
  }
  if (target.is_float()) {
    return dispatch_number(from.physical(), [&]<typename From>() {
      return target.width() == 4 ? copied_as<From, float>(source, target) : copied_as<From, double>(source, target);
    });
  }
  if (from.is_float()) {
    return wrap_numbers(target.width() == 16 ? truncate_floats<Int128>(source) : truncate_floats<int64_t>(source),
                        target);
  }
  // The target's sign does not change its bits, and the source's matters only when it grows.
  return dispatch_integer(from.physical(), [&]<typename From>() {
    return dispatch_width(target.width(), [&]<typename To>() -> Vector {
      if constexpr (sizeof(To) > sizeof(From)) return copied_as<From, To>(source, target);
      if constexpr (sizeof(To) < sizeof(From)) return copied_as<std::make_unsigned_t<From>, To>(source, target);
      VARVE_UNREACHABLE();
    });
  });
}

Conversion convert_numbers(const Vector& source, const Type& target, Strictness strictness) {
  Conversion result{.values = wrap_numbers(source, target)};
  if (target.is_float()) {
    result.failed = check_as_floats(source, result.values, strictness);
  } else if (source.type().is_float()) {
    result.failed = check_floats_as_integers(source, target, strictness);
  } else if (strictness != Strictness::wrap) {
    result.failed = check_integers(source, target);
  }
  return result;
}

Buffer outside_range(const Vector& stored, Int128 least, Int128 most) {
  return dispatch_integer(stored.type().physical(), [&]<typename T>() -> Buffer {
    using Limits = std::numeric_limits<T>;
    const T low = least > static_cast<Int128>(Limits::min()) ? static_cast<T>(least) : Limits::min();
    const T high =
        static_cast<UInt128>(most) < static_cast<UInt128>(Limits::max()) ? static_cast<T>(most) : Limits::max();
    if (low == Limits::min() && high == Limits::max()) return {};
    Buffer outside = Buffer::allocate(stored.size());
    mark_outside(stored.values<T>().data(), stored.size(), low, high, outside.as<uint8_t>());
    return outside;
  });
}

}  // namespace varve
