// Conversions of numbers that are stored as an integer times a power of ten.
#include <cmath>

#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"

namespace varve {
namespace {

template <typename Wide>
Conversion rescale(const Vector& source, unsigned target_scale, Strictness strictness) {
  const size_t rows = source.size();
  const unsigned source_scale = source.type().scale();
  const Type wide_type = Type::integer(true, sizeof(Wide));
  Conversion wide = convert_numbers(source, wide_type, Strictness::range);
  if (source_scale == target_scale) return wide;

  const std::span<const Wide> values = wide.values.values<Wide>();
  Vector result = Vector::allocate(wide_type, rows);
  const std::span<Wide> scaled = result.mutable_values<Wide>();
  const Buffer failed = Buffer::allocate(rows);
  if (target_scale > source_scale) {
    const auto factor = static_cast<Wide>(power_of_ten(target_scale - source_scale));
    for (size_t row = 0; row < rows; ++row) {
      failed.as<bool>()[row] = __builtin_mul_overflow(values[row], factor, &scaled[row]);
    }
  } else {
    const auto factor = static_cast<Wide>(power_of_ten(source_scale - target_scale));
    for (size_t row = 0; row < rows; ++row) {
      scaled[row] = values[row] / factor;
      failed.as<bool>()[row] = strictness == Strictness::exact && values[row] % factor != 0;
    }
  }
  return {.values = result, .failed = either_mask(wide.failed, failed, rows)};
}

Vector to_floats(const Vector& source, const Type& target) {
  const Vector stored = wrap_numbers(source, TypeId::float64);
  const auto factor = static_cast<double>(power_of_ten(source.type().scale()));
  Vector result = Vector::allocate(TypeId::float64, source.size());
  const std::span<double> values = result.mutable_values<double>();
  const std::span<const double> scaled = stored.values<double>();
  for (size_t row = 0; row < values.size(); ++row) values[row] = scaled[row] / factor;
  return wrap_numbers(result, target);
}

// 0.29 times 100 is just under 29. CAST cuts that to 28, as ClickHouse does; the stricter modes keep the 29.
Conversion from_floats(const Vector& source, const Type& target, Strictness strictness) {
  const Vector doubles = wrap_numbers(source, TypeId::float64);
  const auto factor = static_cast<double>(power_of_ten(target.scale()));
  const bool is_narrow = source.type().id() == TypeId::float32;
  Vector scaled = Vector::allocate(TypeId::float64, source.size());
  for (size_t row = 0; row < source.size(); ++row) {
    const double value = doubles.values<double>()[row];
    const double product = is_narrow ? static_cast<float>(value) * static_cast<float>(factor) : value * factor;
    const double nearest = std::nearbyint(product);
    const bool is_meant = strictness != Strictness::wrap && nearest / factor == value;
    scaled.mutable_values<double>()[row] = is_meant ? nearest : product;
  }
  return convert_numbers(scaled, target, std::max(strictness, Strictness::range));
}

Conversion from_integers(const Vector& source, const Type& target, Strictness strictness) {
  const bool is_wide = source.type().width() == 16 || target.width() == 16 || target.id() == TypeId::uint64;
  const Conversion scaled = (is_wide ? rescale<Int128> : rescale<int64_t>)(source, target.scale(), strictness);
  Conversion result = convert_numbers(scaled.values, target, Strictness::range);
  result.failed = either_mask(result.failed, scaled.failed, source.size());
  return result;
}

}  // namespace

Conversion convert_scaled(const Vector& source, const Type& target, Strictness strictness) {
  if (target.is_float()) return {.values = to_floats(source, target)};
  Conversion result = (source.type().is_float() ? from_floats : from_integers)(source, target, strictness);
  if (target.id() == TypeId::decimal && strictness != Strictness::wrap) {
    const Int128 most = power_of_ten(target.precision()) - 1;
    result.failed = either_mask(result.failed, outside_range(result.values, -most, most), source.size());
  }
  return result;
}

Int128 power_of_ten(unsigned exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

Type decimal_of_width(size_t width, unsigned scale) {
  return Type::decimal(width <= 4 ? 9 : width == 8 ? 18 : 38, scale);
}

}  // namespace varve
