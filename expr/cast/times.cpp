// Conversions to dates, times and intervals.
#include <algorithm>
#include <array>

#include "core/simd.h"
#include "core/time/time_zone.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"

namespace varve {
namespace {

struct Bounds {
  int64_t least;
  int64_t most;
};

// In days, or in seconds for the two types that have a time of day.
Bounds bounds_of(const Type& type) {
  switch (type.id()) {
    case TypeId::date: return {0, UINT16_MAX};
    case TypeId::date32: return {kFirstDay, kLastDay};
    case TypeId::datetime: return {0, UINT32_MAX};
    default: break;
  }
  const auto most = static_cast<int64_t>(INT64_MAX / power_of_ten(type.scale()));
  return {std::max(-most, kFirstSecond), std::min(most, kLastSecond)};
}

bool counts_days(const Type& type) { return type.id() == TypeId::date || type.id() == TypeId::date32; }

template <typename Change>
Vector map_integers(const Vector& source, const Change& change) {
  const Vector wide = wrap_numbers(source, TypeId::int64);
  const std::span<const int64_t> values = wide.values<int64_t>();
  Vector result = Vector::allocate(TypeId::int64, values.size());
  std::transform(values.begin(), values.end(), result.mutable_values<int64_t>().begin(), change);
  return result;
}

// Any number's whole part, stopped where it is far past every date. NaN is the lowest.
Vector whole_part(const Vector& source) {
  if (source.type().is_integer() && is_lossless_cast(source.type(), TypeId::int64))
    return wrap_numbers(source, TypeId::int64);
  constexpr double kFar = 1e15;
  const Vector doubles = values_or_throw(try_cast(source, TypeId::float64, Strictness::wrap));
  const std::span<const double> values = doubles.values<double>();
  Vector result = Vector::allocate(TypeId::int64, values.size());
  std::transform(values.begin(), values.end(), result.mutable_values<int64_t>().begin(),
                 [&](double value) { return static_cast<int64_t>(value > -kFar ? std::min(value, kFar) : -kFar); });
  return result;
}

Vector to_seconds(const Vector& source, const TimeZone& zone) {
  const Type& from = source.type();
  if (counts_days(from)) {
    return map_integers(source, [&](int64_t day) { return zone.start_of_day(static_cast<int32_t>(day)); });
  }
  if (!from.is_temporal()) return whole_part(source);
  const auto ticks_per_second = static_cast<int64_t>(power_of_ten(from.scale()));
  return map_integers(source, [&](int64_t ticks) { return floor_divide(ticks, ticks_per_second); });
}

Vector to_days(const Vector& source, const Type& target, Strictness strictness) {
  const Type& from = source.type();
  if (counts_days(from)) return wrap_numbers(source, TypeId::int64);
  if (from.is_temporal()) {
    const TimeZone& zone = from.time_zone();
    return map_integers(to_seconds(source, zone), [&](int64_t instant) { return zone.day_at(instant); });
  }
  // A number too large for a day is a Unix time.
  const int64_t last_day = bounds_of(target).most;
  const TimeZone& zone = TimeZone::server();
  return map_integers(whole_part(source), [&](int64_t number) -> int64_t {
    if (number <= last_day || (number > UINT32_MAX && strictness != Strictness::wrap)) return number;
    return zone.day_at(std::min<int64_t>(number, UINT32_MAX));
  });
}

Conversion bounded(const Vector& units, const Type& target, Strictness strictness) {
  const Bounds bounds = bounds_of(target);
  const auto factor = static_cast<int64_t>(power_of_ten(target.scale()));
  const Vector stored =
      map_integers(units, [&](int64_t value) { return std::clamp(value, bounds.least, bounds.most) * factor; });
  return {.values = wrap_numbers(stored, target),
          .failed = strictness == Strictness::wrap ? Buffer() : outside_range(units, bounds.least, bounds.most)};
}

// Keeps the fraction of a second wherever the whole seconds are in range.
Conversion to_ticks(const Vector& source, const Type& target, Strictness strictness) {
  const Vector seconds = to_seconds(source, target.time_zone());
  Conversion result = bounded(seconds, target, strictness);
  if (!source.type().is_float() && source.type().scale() == 0) return result;

  const Bounds bounds = bounds_of(target);
  const Conversion precise = convert_scaled(source, target, strictness);
  const Buffer outside = either_mask(precise.failed, outside_range(seconds, bounds.least, bounds.most), source.size());
  const std::span<int64_t> ticks = result.values.mutable_values<int64_t>();
  for (size_t row = 0; row < ticks.size(); ++row) {
    if (!outside.as<bool>()[row]) ticks[row] = precise.values.values<int64_t>()[row];
  }
  if (strictness != Strictness::wrap) result.failed = outside;
  return result;
}

VARVE_SIMD void days_at_offset(const uint32_t* instants, size_t rows, int32_t offset, uint16_t* __restrict days) {
  constexpr auto kDay = static_cast<uint32_t>(kSecondsPerDay);
  for (size_t row = 0; row < rows; ++row) {
    const int32_t second = static_cast<int32_t>(instants[row] % kDay) + offset;
    const int32_t day = static_cast<int32_t>(instants[row] / kDay) + (second >= int32_t{kDay}) - (second < 0);
    days[row] = day < 0 ? 0 : day;
  }
}

}  // namespace

Conversion convert_to_temporal(const Vector& source, const Type& target, Strictness strictness) {
  const Type& from = source.type();
  if (from.id() == target.id() && from.scale() == target.scale()) return {.values = source.with_type(target)};
  if (target.id() == TypeId::datetime64) return to_ticks(source, target, strictness);
  if (target.id() == TypeId::datetime) return bounded(to_seconds(source, target.time_zone()), target, strictness);
  if (from.id() == TypeId::datetime && target.id() == TypeId::date && from.time_zone().has_fixed_offset()) {
    Vector days = Vector::allocate(target, source.size());
    days_at_offset(source.values<uint32_t>().data(), source.size(), from.time_zone().offset_at(0),
                   days.mutable_values<uint16_t>().data());
    return {.values = days};
  }
  return bounded(to_days(source, target, strictness), target, strictness);
}

Conversion convert_interval(const Vector& source, const Type& target) {
  // How many of the unit before it make each unit. No number of weeks makes a month.
  static constexpr std::array<int64_t, 11> kSteps = {1, 1000, 1000, 1000, 60, 60, 24, 7, 0, 3, 4};
  const auto from = static_cast<size_t>(source.type().interval_unit());
  const auto to = static_cast<size_t>(target.interval_unit());
  int64_t factor = 1;
  for (size_t unit = std::min(from, to) + 1; unit <= std::max(from, to); ++unit) factor *= kSteps[unit];
  if (factor == 0) {
    throw Error(ErrorCode::CANNOT_CONVERT_TYPE, "Cannot convert {} to {}, because months differ in length.",
                source.type().name(), target.name());
  }
  const Vector counts =
      map_integers(source, [&](int64_t count) { return from > to ? count * factor : count / factor; });
  return {.values = wrap_numbers(counts, target)};
}

}  // namespace varve
