// CAST, and the toX functions that spell it.
#include "expr/cast/conversion.h"

#include "core/time/calendar.h"
#include "expr/functions/families.h"
#include "expr/functions/typing.h"
#include "sql/parser.h"

namespace varve {
namespace {

constexpr unsigned kDefaultTimeScale = 3;

bool has_zone(const Type& type) { return type.id() == TypeId::datetime || type.id() == TypeId::datetime64; }

Type with_zone(const Type& type, std::string_view zone) {
  const Type zoned = type.id() == TypeId::datetime64 ? Type::datetime64(type.scale(), zone) : Type::datetime(zone);
  return zoned.nullable(type.is_nullable()).low_cardinality(type.is_low_cardinality());
}

// A time keeps its zone unless the target names another.
Type inheriting_zone(const Type& target, const Type& source) {
  const bool inherits = has_zone(target) && has_zone(source) && target.zone_name().empty();
  return inherits && !source.zone_name().empty() ? with_zone(target, source.zone_name()) : target;
}

// Reads the arguments after the value, in order, to find the type that a toX function makes.
class TargetReader {
 public:
  // The last `trailing` arguments are not about the type.
  TargetReader(CallSite& call, size_t trailing) : call_(call), end_(call.size() - std::min(trailing, call.size())) {}

  Type read(const Type& kind) {
    const Type target = read_parameters(kind);
    call_.require_count(1, next_ + call_.size() - end_);
    return inheriting_zone(target, call_.type(0));
  }

 private:
  Type read_parameters(const Type& kind) {
    switch (kind.id()) {
      case TypeId::decimal: return Type::decimal(kind.precision(), count());
      case TypeId::fixed_string: return Type::fixed_string(count());
      case TypeId::datetime64: {
        const unsigned scale = has_count() ? count() : kDefaultTimeScale;
        return Type::datetime64(scale, zone());
      }
      case TypeId::datetime: {
        const unsigned scale = has_count() ? count() : 0;
        return scale > 0 ? Type::datetime64(scale, zone()) : Type::datetime(zone());
      }
      case TypeId::date:
      case TypeId::date32:
      case TypeId::string: move_value_to(zone()); return kind;
      default: return kind;
    }
  }

  bool has_count() const { return next_ < end_ && call_.type(next_).is_integer(); }
  unsigned count() { return std::min<uint64_t>(call_.constant_integer(next_++), UINT32_MAX); }
  std::string zone() { return next_ < end_ ? call_.constant_string(next_++) : std::string(); }

  void move_value_to(const std::string& zone) {
    const Type type = call_.type(0);
    if (!zone.empty() && (has_zone(type) || type.is_number())) call_.convert(0, with_zone(type, zone));
  }

  CallSite& call_;
  size_t end_;
  size_t next_ = 1;
};

// The result is Nullable and LowCardinality as the value is.
ExpressionPtr cast_alike(const ExpressionPtr& value, const Type& target, CastMode mode = CastMode::wrap) {
  const Type type = value->type().is_nullable() ? nullable_if_possible(target) : target;
  return make_cast(value, value->type().is_low_cardinality() ? low_cardinality_if_possible(type) : type, mode);
}

ExpressionPtr cast_or(const CallSite& call, const Type& target, const ExpressionPtr& fallback) {
  return call.call("ifNull", {make_cast(call.expression(0), target, CastMode::or_null), make_cast(fallback, target)});
}

Type keeping_nullable(const CallSite& call, const Type& target) {
  return call.context().cast_keep_nullable && call.type(0).is_nullable() ? nullable_if_possible(target) : target;
}

ExpressionPtr zero_of(const Type& type) {
  return make_constant(type, type == TypeId::date32 ? Value(kFirstDay) : type.default_value());
}

BoundFunction bind_to(CallSite& call, const Type& kind) {
  const Type target = TargetReader(call, 0).read(kind);
  return replace_with(cast_alike(call.expression(0), target));
}

BoundFunction bind_to_or_null(CallSite& call, const Type& kind) {
  const Type target = TargetReader(call, 0).read(kind);
  return replace_with(cast_alike(call.expression(0), target, CastMode::or_null));
}

BoundFunction bind_to_or_zero(CallSite& call, const Type& kind) {
  const Type target = TargetReader(call, 0).read(kind);
  const ExpressionPtr value = cast_or(call, target, zero_of(target));
  if (!call.expression(0)->type().is_nullable()) return replace_with(value);
  return replace_with(call.call("if", {call.call("isNull", {call.expression(0)}), make_literal({}), value}));
}

BoundFunction bind_to_or_default(CallSite& call, const Type& kind) {
  const size_t last = call.size() - 1;
  const bool has_default =
      call.size() > 1 && (call.type(last).id() == kind.id() || (kind.is_number() && kind.id() != TypeId::decimal));
  const Type target = keeping_nullable(call, TargetReader(call, has_default ? 1 : 0).read(kind));
  return replace_with(cast_or(call, target, has_default ? call.expression(last) : zero_of(target)));
}

Type named_target(const CallSite& call) { return inheriting_zone(parse_type(call.constant_string(1)), call.type(0)); }

template <CastMode kMode>
BoundFunction bind_cast(CallSite& call) {
  call.require_count(2);
  const Type target = keeping_nullable(call, named_target(call));
  if (call.type(0) == Type::null() && !target.is_nullable() && kMode == CastMode::wrap) {
    throw Error(ErrorCode::CANNOT_CONVERT_TYPE, "Cannot convert NULL to {}. Use a Nullable type.", target.name());
  }
  return replace_with(make_cast(call.expression(0), target, kMode));
}

BoundFunction bind_accurate_cast(CallSite& call) {
  call.require_count(2);
  const Type target = named_target(call);
  require_castable(call.type(0), target);
  const auto kernel = [](const Batch& batch) {
    return values_or_throw(try_cast(batch[0].flatten(), batch.result_type, Strictness::exact));
  };
  return {.result_type = target, .kernel = kernel, .can_throw = true};
}

BoundFunction bind_accurate_cast_or_default(CallSite& call) {
  call.require_count(2, 3);
  const Type target = keeping_nullable(call, named_target(call));
  return replace_with(cast_or(call, target, call.size() == 3 ? call.expression(2) : zero_of(target)));
}

BoundFunction bind_to_low_cardinality(CallSite& call) {
  call.require_count(1);
  call.require(0, !call.type(0).is_nested(), "a number, a string or a date");
  return replace_with(make_cast(call.expression(0), call.expression(0)->type().low_cardinality()));
}

struct Target {
  std::string name;
  Type kind;
  std::string sample;      // Text that reads and prints alike.
  std::string parameters;  // What follows the value in a call.
  std::string zero = "0";
};

std::vector<Target> parsable_targets() {
  std::vector<Target> targets = {
      {"Float32", TypeId::float32, "1.5"},
      {"Float64", TypeId::float64, "1.5"},
      {"Decimal32", decimal_of_width(4, 0), "1.25", ", 2"},
      {"Decimal64", decimal_of_width(8, 0), "1.25", ", 2"},
      {"Decimal128", decimal_of_width(16, 0), "1.25", ", 2"},
      {"Date", TypeId::date, "2024-02-29", "", "1970-01-01"},
      {"Date32", TypeId::date32, "1912-06-23", "", "1900-01-01"},
      {"DateTime", TypeId::datetime, "2024-02-29 10:30:00", ", 'UTC'", "1970-01-01 00:00:00"},
      {"DateTime64", Type::datetime64(0, ""), "2024-02-29 10:30:00.25", ", 2, 'UTC'", "1970-01-01 00:00:00.00"},
      {"UUID", TypeId::uuid, "01234567-89ab-cdef-0123-456789abcdef", "", "00000000-0000-0000-0000-000000000000"},
      {"IPv4", TypeId::ipv4, "192.0.2.1", "", "0.0.0.0"},
      {"IPv6", TypeId::ipv6, "2001:db8::1", "", "::"},
  };
  for (const bool is_signed : {false, true}) {
    for (const size_t width : {1, 2, 4, 8, 16}) {
      const Type type = Type::integer(is_signed, width);
      targets.push_back({type.name(), type, "42"});
    }
  }
  return targets;
}

void register_target(FunctionRegistry& registry, const Target& target) {
  const auto add = [&](std::string_view suffix, std::string_view fallback, auto bind, const std::string& result) {
    const std::string name = fmt::format("to{}{}", target.name, suffix);
    const std::string_view input = suffix.empty() ? std::string_view(target.sample) : "?";
    registry.add({.name = name,
                  .summary = fmt::format("Converts a value to {}{}.", target.name, fallback),
                  .example = {fmt::format("{}('{}'{})", name, input, target.parameters), result},
                  .bind = [bind, kind = target.kind](CallSite& call) { return bind(call, kind); },
                  .nulls = suffix == "OrDefault" ? Nulls::visible : Nulls::propagate});
  };
  add("", "", bind_to, target.sample);
  add("OrNull", ", or gives NULL", bind_to_or_null, "NULL");
  add("OrZero", ", or gives the type's zero", bind_to_or_zero, target.zero);
  add("OrDefault", ", or gives the last argument if there is one", bind_to_or_default, target.zero);
}

void register_other_targets(FunctionRegistry& registry) {
  const auto to = [](const Type& kind) { return [kind](CallSite& call) { return bind_to(call, kind); }; };
  registry.add({.name = "toString",
                .summary = "A value as text. A time may be followed by the zone to write it in.",
                .example = {"toString([1.5, 2])", "[1.5,2]"},
                .bind = to(TypeId::string)});
  registry.add({.name = "toFixedString",
                .summary = "Pads a string with zero bytes to the given length.",
                .example = {"length(toFixedString('ab', 4))", "4"},
                .bind = to(Type::fixed_string(1))});
  registry.add({.name = "toBool",
                .summary = "Converts a number, or a word such as 'yes' or 'off', to Bool.",
                .example = {"toBool('yes')", "true"},
                .bind = to(TypeId::boolean)});
  registry.add({.name = "toDateTime32",
                .summary = "The same as toDateTime.",
                .example = {"toDateTime32(60, 'UTC')", "1970-01-01 00:01:00"},
                .bind = to(TypeId::datetime)});
  registry.add({.name = "DATE",
                .ignores_case = true,
                .summary = "The same as toDate.",
                .example = {"DATE('2024-02-29 10:30:00')", "2024-02-29"},
                .bind = to(TypeId::date)});
  registry.add({.name = "toLowCardinality",
                .summary = "The value with LowCardinality in its type.",
                .example = {"toTypeName(toLowCardinality('a'))", "LowCardinality(String)"},
                .bind = bind_to_low_cardinality,
                .nulls = Nulls::visible});
  for (uint8_t unit = 0; unit <= static_cast<uint8_t>(IntervalUnit::year); ++unit) {
    const Type type = Type::interval(static_cast<IntervalUnit>(unit));
    registry.add({.name = "to" + type.name(),
                  .summary = fmt::format("INTERVAL n {}.", interval_unit_name(type.interval_unit())),
                  .example = {fmt::format("toTypeName(to{}(2))", type.name()), type.name()},
                  .bind = to(type)});
  }
}

void register_casts(FunctionRegistry& registry) {
  registry.add({.name = "CAST",
                .aliases = {"_CAST"},
                .ignores_case = true,
                .summary = "CAST(x AS T) or x::T converts a value. An integer that does not fit wraps around.",
                .example = {"CAST(257 AS UInt8)", "1"},
                .bind = bind_cast<CastMode::wrap>,
                .nulls = Nulls::visible});
  registry.add({.name = "accurateCast",
                .summary = "Like CAST, but a number that would change is an error.",
                .example = {"accurateCast(255, 'UInt8')", "255"},
                .bind = bind_accurate_cast,
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add({.name = "accurateCastOrNull",
                .summary = "Like CAST, but a value that would change or fail becomes NULL.",
                .example = {"accurateCastOrNull(257, 'UInt8')", "NULL"},
                .bind = bind_cast<CastMode::or_null>,
                .nulls = Nulls::visible});
  registry.add({.name = "accurateCastOrDefault",
                .summary = "Like CAST, but a value that would change or fail becomes the third argument, or zero.",
                .example = {"accurateCastOrDefault(257, 'UInt8', toUInt8(9))", "9"},
                .bind = bind_accurate_cast_or_default,
                .nulls = Nulls::visible});
}

}  // namespace

void register_conversions(FunctionRegistry& registry) {
  register_casts(registry);
  for (const Target& target : parsable_targets()) register_target(registry, target);
  register_other_targets(registry);
}

}  // namespace varve
