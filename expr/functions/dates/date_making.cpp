// Dates and times from the clock and from numbers, and their zones.
#include <algorithm>
#include <array>

#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

int64_t statement_ticks(const CallSite& call, unsigned scale) {
  const std::chrono::nanoseconds time = call.context().statement_time.time_since_epoch();
  return time.count() / kTicksPerSecond[9 - scale];
}

BoundFunction bind_now(CallSite& call) {
  call.require_count(0, 1);
  return replace_with(
      make_constant(Type::datetime(zone_argument(call, 0)), static_cast<uint64_t>(statement_ticks(call, 0))));
}

BoundFunction bind_now64(CallSite& call) {
  call.require_count(0, 2);
  const Type type = datetime64_arguments(call, 0);
  return replace_with(make_constant(type, statement_ticks(call, type.scale())));
}

Bind bind_day(int32_t days_ago) {
  return [=](CallSite& call) {
    call.require_count(0);
    const auto day = static_cast<uint16_t>(TimeZone::server().day_at(statement_ticks(call, 0)) - days_ago);
    return replace_with(make_constant(TypeId::date, day));
  };
}

BoundFunction bind_server_zone(CallSite& call) {
  call.require_count(0);
  return replace_with(make_constant(TypeId::string, TimeZone::server().name()));
}

BoundFunction bind_zone_of(CallSite& call) {
  call.require_count(1);
  const TimeArgument time(call, 0, 1);
  time.require_time(call);
  return replace_with(make_constant(TypeId::string, time.zone().name()));
}

BoundFunction relabel_as(const Type& type) {
  return {.result_type = type,
          .kernel = [](const Batch& batch) { return batch[0].with_type(batch.result_type); },
          .monotonicity = Monotonicity::increasing};
}

BoundFunction bind_to_zone(CallSite& call) {
  call.require_count(2);
  const TimeArgument time(call, 0, 1);
  time.require_time(call);
  return relabel_as(time.type().id() == TypeId::datetime ? time.datetime_type()
                                                         : time.datetime64_type(time.type().scale()));
}

Bind bind_from_ticks(unsigned scale) {
  return [=](CallSite& call) {
    call.require_count(1, 2);
    accept_argument(call, 0, TypeId::int64);
    return relabel_as(Type::datetime64(scale, zone_argument(call, 1)));
  };
}

Bind bind_to_ticks(unsigned scale) {
  return [=](CallSite& call) {
    call.require_count(1);
    call.require(0, call.type(0).id() == TypeId::datetime64, "a DateTime64");
    call.convert(0, Type::datetime64(scale, ""));
    return relabel_as(TypeId::int64);
  };
}

void accept_fields(CallSite& call, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    call.require_number(i);
    call.convert(i, TypeId::float64);
  }
}

// The whole part. A number that is out of range stays out of range, where a cast would wrap it.
int32_t field_of(double number) { return number > -1 ? static_cast<int32_t>(std::min<double>(number, INT32_MAX)) : -1; }

constexpr int32_t kLastYear = 9999;

// Fields that name no day give 1970-01-01.
int32_t make_day(int32_t year, int32_t month, int32_t day) {
  if (year < 0 || year > kLastYear || month < 1 || month > 12 || day < 1 || day > 31) return 0;
  return day_of({year, static_cast<uint32_t>(month), static_cast<uint32_t>(day)});
}

int32_t make_day_of_year(int32_t year, int32_t day) {
  if (year < 0 || year > kLastYear || day < 1 || day > 366) return 0;
  const int32_t new_year = make_day(year, 1, 1);
  return new_year < kFirstDay ? 0 : new_year + day - 1;
}

template <typename Stored, int32_t kLeast, int32_t kMost>
BoundFunction bind_make_date(CallSite& call) {
  call.require_count(2, 3);
  accept_fields(call, call.size());
  const auto fit = [](int32_t day) { return static_cast<Stored>(day >= kLeast && day <= kMost ? day : 0); };
  const Type type = kLeast < 0 ? TypeId::date32 : TypeId::date;
  if (call.size() == 2) {
    return {type,
            row_kernel([=](double year, double day) { return fit(make_day_of_year(field_of(year), field_of(day))); })};
  }
  return {type, row_kernel([=](double year, double month, double day) {
            return fit(make_day(field_of(year), field_of(month), field_of(day)));
          })};
}

// Fields that name no time give the first second of all, and a year that is too late the last.
int64_t make_local_seconds(const std::array<double, 6>& numbers) {
  std::array<int32_t, 6> fields{};
  std::ranges::transform(numbers, fields.begin(), field_of);
  const auto [year, month, day, hour, minute, second] = fields;
  const bool is_clock = std::min({hour, minute, second}) >= 0 && std::max({hour, minute, second}) <= 99;
  if (!is_clock || year < 0 || month < 1 || month > 12 || day < 1 || day > 31) return kFirstSecond;
  if (year > kLastYear) return kLastSecond;
  return make_day(year, month, day) * kSecondsPerDay + hour * 3600 + minute * 60 + second;
}

BoundFunction bind_make_datetime(CallSite& call) {
  call.require_count(6, 7);
  accept_fields(call, 6);
  const Type type = Type::datetime(zone_argument(call, 6));
  const auto make = [&zone = type.time_zone()](double year, double month, double day, double hour, double minute,
                                               double second) {
    const int64_t local = make_local_seconds({year, month, day, hour, minute, second});
    return static_cast<uint32_t>(std::clamp<int64_t>(zone.to_instant(local), 0, UINT32_MAX));
  };
  return {type, row_kernel(make)};
}

BoundFunction bind_make_datetime64(CallSite& call) {
  call.require_count(6, 9);
  if (call.size() == 6) call.append(make_literal(0));
  accept_fields(call, 7);
  const Type type = datetime64_arguments(call, 7);
  const auto make = [&zone = type.time_zone(), per_second = kTicksPerSecond[type.scale()]](
                        double year, double month, double day, double hour, double minute, double second,
                        double fraction) {
    const int64_t local = std::clamp(make_local_seconds({year, month, day, hour, minute, second}),
                                     kFirstDay * kSecondsPerDay, (kLastDay + 1) * kSecondsPerDay - 1);
    const Int128 ticks =
        Int128{zone.to_instant(local)} * per_second + std::clamp<int64_t>(field_of(fraction), 0, per_second - 1);
    if (ticks <= INT64_MAX) return static_cast<int64_t>(ticks);
    throw Error(ErrorCode::DECIMAL_OVERFLOW, "The year {} does not fit a DateTime64(9). Use fewer digits of a second",
                year);
  };
  return {.result_type = type, .kernel = row_kernel(make), .can_throw = true};
}

// Calls `maker` with the fields of a number such as 20210819, all but the first of two digits, and any other arguments.
Bind from_packed_fields(const char* maker, size_t fields) {
  return [=](CallSite& call) {
    call.require_count(1, fields > 3 ? 2 : 1);
    call.require_number(0);
    Expressions arguments = call.expressions();
    arguments[0] = call.call("toInt64", {arguments[0]});
    for (size_t field = 1; field < fields; ++field) {
      arguments.insert(arguments.begin() + 1, call.call("modulo", {arguments[0], make_literal(100)}));
      arguments[0] = call.call("intDiv", {arguments[0], make_literal(100)});
    }
    return replace_with(call.call(maker, std::move(arguments)));
  };
}

template <typename Stored, TypeId kType>
BoundFunction bind_from_day_number(CallSite& call) {
  call.require_count(1);
  accept_argument(call, 0, TypeId::int64);
  const auto make = [](int64_t days) {
    if (days < 0) throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The days since the year 0 cannot be {}", days);
    return static_cast<Stored>(days + day_of({0, 1, 1}));
  };
  return {.result_type = kType, .kernel = row_kernel(make), .can_throw = true};
}

// Moves a time by the offset of a zone: from that zone's clock to UTC's, or back.
template <bool kToUtc>
BoundFunction bind_utc_shift(CallSite& call) {
  call.require_count(2);
  const TimeArgument time(call, 0, 1);
  time.require_time(call);
  call.require(0, time.type().zone_name().empty(), "a time whose type names no zone");
  const int64_t per_second = time.type().id() == TypeId::datetime64 ? kTicksPerSecond[time.type().scale()] : 1;
  const auto kernel = [=](const Batch& batch) {
    const std::vector<Moment> moments = time.moments(batch);
    std::vector<int64_t> ticks = time.stored(batch);
    for (size_t row = 0; row < ticks.size(); ++row) {
      const int64_t offset = moments[row].local_seconds - moments[row].instant;
      ticks[row] =
          std::clamp<Int128>(Int128{ticks[row]} + (kToUtc ? -offset : offset) * per_second, INT64_MIN, INT64_MAX);
    }
    return store_saturating(batch.result_type, std::move(ticks));
  };
  return {.result_type = time.type(), .kernel = kernel};
}

BoundFunction bind_time_with_fixed_date(CallSite& call) {
  call.require_count(1, 2);
  const TimeArgument time(call, 0, 1);
  time.require_time(call);
  const auto kernel = [time](const Batch& batch) {
    std::vector<int64_t> instants;
    for (const uint32_t second : time.seconds_of_day(batch)) {
      instants.push_back(time.zone().to_instant(kSecondsPerDay + second));
    }
    return store_saturating(batch.result_type, std::move(instants));
  };
  return {.result_type = time.datetime_type(), .kernel = kernel};
}

void register_clock(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.ignores_case = true;
    function.volatility = Volatility::statement;
    registry.add(std::move(function));
  };
  add({.name = "now",
       .aliases = {"current_timestamp"},
       .summary = "When the statement started.",
       .example = {"toTypeName(now())", "DateTime"},
       .bind = bind_now});
  add({.name = "UTCTimestamp",
       .aliases = {"UTC_timestamp"},
       .summary = "When the statement started, in UTC.",
       .example = {"timezoneOf(UTCTimestamp())", "UTC"},
       .bind = [](CallSite& call) {
         call.require_count(0);
         return replace_with(call.call("now", {make_literal("UTC")}));
       }});
  add({.name = "now64",
       .summary = "When the statement started, with a fraction of a second.",
       .example = {"toTypeName(now64(6))", "DateTime64(6)"},
       .bind = bind_now64});
  add({.name = "today",
       .aliases = {"current_date", "curdate"},
       .summary = "The day on which the statement started.",
       .example = {"today() = toDate(now())", "1"},
       .bind = bind_day(0)});
  add({.name = "yesterday",
       .summary = "The day before today().",
       .example = {"today() - yesterday()", "1"},
       .bind = bind_day(1)});
  add({.name = "timezone",
       .aliases = {"serverTimezone"},
       .summary = "The name of the server's time zone.",
       .example = {"timezone() = timezoneOf(now())", "1"},
       .bind = bind_server_zone});
}

void register_ticks(FunctionRegistry& registry) {
  for (const auto& [unit, scale] : {std::pair{"Second", 0U}, {"Milli", 3}, {"Micro", 6}, {"Nano", 9}}) {
    const std::string zeros(scale, '0');
    registry.add({.name = fmt::format("fromUnixTimestamp64{}", unit),
                  .summary = fmt::format("A DateTime64({}) from its ticks since 1970.", scale),
                  .example = {fmt::format("fromUnixTimestamp64{}(60{}, 'UTC')", unit, zeros),
                              (scale > 0 ? "1970-01-01 00:01:00." : "1970-01-01 00:01:00") + zeros},
                  .bind = bind_from_ticks(scale)});
    registry.add({.name = fmt::format("toUnixTimestamp64{}", unit),
                  .summary = fmt::format("The ticks since 1970 that a time has as a DateTime64({}).", scale),
                  .example = {fmt::format("toUnixTimestamp64{}(toDateTime64(60, 3))", unit), "60" + zeros},
                  .bind = bind_to_ticks(scale)});
  }
}

}  // namespace

void register_date_making(FunctionRegistry& registry) {
  register_clock(registry);
  register_ticks(registry);
  registry.add({.name = "timezoneOf",
                .aliases = {"timeZoneOf"},
                .summary = "The name of the zone of a time.",
                .example = {"timezoneOf(now('Europe/Oslo'))", "Europe/Oslo"},
                .bind = bind_zone_of});
  registry.add({.name = "toTimezone",
                .aliases = {"toTimeZone"},
                .summary = "The same instant, shown in another zone.",
                .example = {"toTimezone(toDateTime(0), 'Asia/Tokyo')", "1970-01-01 09:00:00"},
                .bind = bind_to_zone});
  registry.add({.name = "toUTCTimestamp",
                .aliases = {"to_utc_timestamp"},
                .ignores_case = true,
                .summary = "A time minus the offset that a zone has at that instant.",
                .example = {"toUTCTimestamp(toDateTime('2021-08-19 13:00:00'), 'Asia/Tokyo')", "2021-08-19 04:00:00"},
                .bind = bind_utc_shift<true>});
  registry.add({.name = "fromUTCTimestamp",
                .aliases = {"from_utc_timestamp"},
                .ignores_case = true,
                .summary = "A time plus the offset that a zone has at that instant.",
                .example = {"fromUTCTimestamp(toDateTime('2021-08-19 13:00:00'), 'Asia/Tokyo')", "2021-08-19 22:00:00"},
                .bind = bind_utc_shift<false>});
  registry.add({.name = "toTimeWithFixedDate",
                .summary = "The same time of day on 1970-01-02.",
                .example = {"toTimeWithFixedDate(toDateTime('2021-08-19 13:47:29'))", "1970-01-02 13:47:29"},
                .bind = bind_time_with_fixed_date});
  registry.add({.name = "makeDate",
                .ignores_case = true,
                .summary = "A Date from a year, a month and a day; or from a year and a day of the year.",
                .example = {"makeDate(2021, 8, 19)", "2021-08-19"},
                .bind = bind_make_date<uint16_t, 0, UINT16_MAX>});
  registry.add({.name = "makeDate32",
                .summary = "Like makeDate, for a Date32.",
                .example = {"makeDate32(1921, 8, 19)", "1921-08-19"},
                .bind = bind_make_date<int32_t, kFirstDay, kLastDay>});
  registry.add({.name = "makeDateTime",
                .summary = "A DateTime from its six fields.",
                .example = {"makeDateTime(2021, 8, 19, 13, 47, 29)", "2021-08-19 13:47:29"},
                .bind = bind_make_datetime});
  registry.add({.name = "makeDateTime64",
                .summary = "A DateTime64 from six fields, and then perhaps a fraction, a scale and a zone.",
                .example = {"makeDateTime64(2021, 8, 19, 13, 47, 29, 5, 2)", "2021-08-19 13:47:29.05"},
                .bind = bind_make_datetime64});
  registry.add({.name = "YYYYMMDDToDate",
                .summary = "The reverse of toYYYYMMDD.",
                .example = {"YYYYMMDDToDate(20210819)", "2021-08-19"},
                .bind = from_packed_fields("makeDate", 3)});
  registry.add({.name = "YYYYMMDDToDate32",
                .summary = "Like YYYYMMDDToDate, for a Date32.",
                .example = {"YYYYMMDDToDate32(19210819)", "1921-08-19"},
                .bind = from_packed_fields("makeDate32", 3)});
  registry.add({.name = "YYYYMMDDhhmmssToDateTime",
                .summary = "The reverse of toYYYYMMDDhhmmss.",
                .example = {"YYYYMMDDhhmmssToDateTime(20210819134729)", "2021-08-19 13:47:29"},
                .bind = from_packed_fields("makeDateTime", 6)});
  registry.add({.name = "fromDaysSinceYearZero",
                .aliases = {"FROM_DAYS"},
                .ignores_case = true,
                .summary = "The reverse of toDaysSinceYearZero.",
                .example = {"fromDaysSinceYearZero(738386)", "2021-08-19"},
                .bind = bind_from_day_number<uint16_t, TypeId::date>});
  registry.add({.name = "fromDaysSinceYearZero32",
                .summary = "Like fromDaysSinceYearZero, for a Date32.",
                .example = {"fromDaysSinceYearZero32(693961)", "1900-01-01"},
                .bind = bind_from_day_number<int32_t, TypeId::date32>});
}

}  // namespace varve
