#include "expr/functions/dates/time_argument.h"

#include <algorithm>

#include "core/simd.h"
#include "core/text/strings.h"
#include "core/types/dispatch.h"

namespace varve {
namespace {

VARVE_SIMD void divide_into_days(const uint32_t* __restrict instants, size_t rows, int32_t* __restrict days) {
  for (size_t row = 0; row < rows; ++row) days[row] = instants[row] / uint32_t{kSecondsPerDay};
}

VARVE_SIMD void drop_days(const uint32_t* __restrict instants, size_t rows, uint32_t* __restrict seconds) {
  for (size_t row = 0; row < rows; ++row) seconds[row] = instants[row] % uint32_t{kSecondsPerDay};
}

VARVE_SIMD void clamp_all(std::span<int64_t> values, int64_t least, int64_t most) {
  for (int64_t& value : values) value = std::min(std::max(value, least), most);
}

template <typename Wide>
std::vector<Wide> widen(const Vector& argument) {
  const Vector flat = argument.flatten();
  return dispatch_integer(flat.type().physical(), [&]<typename T>() {
    return std::vector<Wide>(flat.values<T>().begin(), flat.values<T>().end());
  });
}

}  // namespace

TimeArgument::TimeArgument(const CallSite& call, size_t index, size_t zone_index)
    : index_(index), type_(call.type(index)) {
  call.require(index, type_.is_temporal(), "a date or a time");
  ticks_per_second_ = kTicksPerSecond[type_.scale()];
  zone_name_ = zone_argument(call, zone_index);
  if (zone_name_.empty() && has_time()) zone_name_ = type_.zone_name();
  zone_ = zone_name_.empty() ? &TimeZone::server() : &TimeZone::get(zone_name_);
}

void TimeArgument::require_time(const CallSite& call) const {
  call.require(index_, has_time(), "a DateTime or a DateTime64");
}

Monotonicity TimeArgument::monotonicity_of_days() const {
  return !has_time() || zone_->days_only_advance() ? Monotonicity::increasing : Monotonicity::none;
}

// One loop for each kind of argument, so that no row asks again which it is.
template <typename Result, typename Pick>
std::vector<Result> TimeArgument::from_moments(const Batch& batch, Pick pick) const {
  const std::vector<int64_t> values = stored(batch);
  std::vector<Result> results(batch.rows);
  const auto fill = [&](auto moment_of) {
    if (batch[index_].is_constant() && !values.empty()) return results.assign(batch.rows, pick(moment_of(values[0])));
    std::ranges::transform(values, results.begin(), [&](int64_t value) { return pick(moment_of(value)); });
  };
  const auto fill_times = [&](auto to_local) {
    if (type_.id() == TypeId::datetime)
      return fill([&](int64_t instant) { return Moment{instant, to_local(instant)}; });
    fill([&, per_second = ticks_per_second_, per_tick = kTicksPerSecond[9 - type_.scale()]](int64_t ticks) {
      const int64_t whole = floor_divide(ticks, per_second);
      const int64_t instant = std::clamp(whole, kFirstSecond, kLastSecond);
      return Moment{instant, to_local(instant), (ticks - whole * per_second) * per_tick};
    });
  };
  const TimeZone& zone = *zone_;
  const int64_t offset = zone.offset_at(0);
  if (has_time() && zone.has_fixed_offset()) {
    fill_times([offset](int64_t instant) { return instant + offset; });
  } else if (has_time()) {
    fill_times([&zone](int64_t instant) { return zone.to_local(instant); });
  } else if (zone.has_fixed_offset()) {
    fill([offset](int64_t day) { return Moment{day * kSecondsPerDay - offset, day * kSecondsPerDay}; });
  } else {
    fill([&zone](int64_t day) { return Moment{zone.start_of_day(static_cast<int32_t>(day)), day * kSecondsPerDay}; });
  }
  return results;
}

bool TimeArgument::is_utc_datetime(const Batch& batch) const {
  return type_.id() == TypeId::datetime && batch[index_].is_flat() && zone_->has_fixed_offset() &&
         zone_->offset_at(0) == 0;
}

std::vector<int64_t> TimeArgument::stored(const Batch& batch) const { return widen<int64_t>(batch[index_]); }

std::vector<int32_t> TimeArgument::days(const Batch& batch) const {
  if (!has_time()) return widen<int32_t>(batch[index_]);
  if (!is_utc_datetime(batch)) return from_moments<int32_t>(batch, [](const Moment& moment) { return moment.day(); });
  std::vector<int32_t> days(batch.rows);
  divide_into_days(batch[index_].values<uint32_t>().data(), batch.rows, days.data());
  return days;
}

std::vector<uint32_t> TimeArgument::seconds_of_day(const Batch& batch) const {
  if (!is_utc_datetime(batch)) {
    return from_moments<uint32_t>(batch, [](const Moment& moment) { return moment.second_of_day(); });
  }
  std::vector<uint32_t> seconds(batch.rows);
  drop_days(batch[index_].values<uint32_t>().data(), batch.rows, seconds.data());
  return seconds;
}

std::vector<Moment> TimeArgument::moments(const Batch& batch) const {
  return from_moments<Moment>(batch, [](const Moment& moment) { return moment; });
}

Vector store_wrapping(const Type& type, const std::vector<int64_t>& values) {
  Vector result = Vector::allocate(type, values.size());
  dispatch_width(type.width(),
                 [&]<typename T>() { std::copy(values.begin(), values.end(), result.mutable_values<T>().data()); });
  return result;
}

Vector store_saturating(const Type& type, std::vector<int64_t> values) {
  if (type.physical() == Physical::u16) clamp_all(values, 0, UINT16_MAX);
  if (type.physical() == Physical::u32) clamp_all(values, 0, UINT32_MAX);
  if (type.id() == TypeId::date32) clamp_all(values, kFirstDay, kLastDay);
  return store_wrapping(type, values);
}

std::string zone_argument(const CallSite& call, size_t index) {
  return index < call.size() ? call.constant_string(index) : "";
}

Type datetime64_arguments(const CallSite& call, size_t index) {
  constexpr unsigned kDefaultScale = 3;
  const int64_t scale = index < call.size() ? call.constant_integer(index) : kDefaultScale;
  return Type::datetime64(static_cast<unsigned>(std::min<uint64_t>(scale, UINT32_MAX)), zone_argument(call, index + 1));
}

IntervalUnit unit_argument(const CallSite& call, size_t index) {
  static constexpr std::array<std::string_view, 11> kShortNames = {"ns",   "us u",  "ms",   "ss s", "mi n",   "hh h",
                                                                   "dd d", "wk ww", "mm m", "qq q", "yy yyyy"};
  const std::string name = to_lower(call.constant_string(index));
  for (size_t i = 0; i < kShortNames.size(); ++i) {
    const auto unit = static_cast<IntervalUnit>(i);
    const std::string full = to_lower(interval_unit_name(unit));
    if (name == full || name == full + "s" || std::ranges::count(split(kShortNames[i], ' '), name) > 0) return unit;
  }
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} has no unit {}. Use one such as 'second', 'day' or 'month'", call.name(),
              quote_string(name));
}

int64_t nanoseconds_in(IntervalUnit unit) {
  constexpr int64_t kSecond = kNanosecondsPerSecond;
  static constexpr std::array<int64_t, 8> kLengths = {1,
                                                      1'000,
                                                      1'000'000,
                                                      kSecond,
                                                      60 * kSecond,
                                                      3600 * kSecond,
                                                      kSecondsPerDay * kSecond,
                                                      7 * kSecondsPerDay * kSecond};
  return kLengths.at(static_cast<size_t>(unit));
}

int64_t months_in(IntervalUnit unit) { return unit == IntervalUnit::year ? 12 : unit == IntervalUnit::quarter ? 3 : 1; }

unsigned scale_for(IntervalUnit unit) { return unit < IntervalUnit::second ? 9 - 3 * static_cast<unsigned>(unit) : 0; }

}  // namespace varve
