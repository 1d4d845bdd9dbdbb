#include "core/types/type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "core/error.h"
#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "core/types/dispatch.h"

namespace varve {

struct Type::Parameters {
  unsigned precision = 0;
  unsigned scale = 0;
  size_t length = 0;
  IntervalUnit unit = IntervalUnit::second;
  std::string zone_name;
  const TimeZone* zone = nullptr;
  std::vector<EnumMember> members;
  std::vector<Type> children;
  std::vector<std::string> names;
  std::string function;
  std::vector<Value> function_parameters;
};

namespace {

struct Family {
  std::string_view name;
  Physical physical;
};

// In the order of TypeId.
constexpr auto kFamilies = std::to_array<Family>({
    {"Nothing", Physical::u8},
    {"Bool", Physical::u8},
    {"UInt8", Physical::u8},
    {"UInt16", Physical::u16},
    {"UInt32", Physical::u32},
    {"UInt64", Physical::u64},
    {"UInt128", Physical::u128},
    {"Int8", Physical::i8},
    {"Int16", Physical::i16},
    {"Int32", Physical::i32},
    {"Int64", Physical::i64},
    {"Int128", Physical::i128},
    {"Float32", Physical::f32},
    {"Float64", Physical::f64},
    {"Decimal", Physical::i64},
    {"String", Physical::string},
    {"FixedString", Physical::string},
    {"Date", Physical::u16},
    {"Date32", Physical::i32},
    {"DateTime", Physical::u32},
    {"DateTime64", Physical::i64},
    {"Interval", Physical::i64},
    {"Enum8", Physical::i8},
    {"Enum16", Physical::i16},
    {"UUID", Physical::u128},
    {"IPv4", Physical::u32},
    {"IPv6", Physical::u128},
    {"Array", Physical::array},
    {"Tuple", Physical::tuple},
    {"Map", Physical::array},
    {"AggregateFunction", Physical::string},
});
static_assert(kFamilies.size() == static_cast<size_t>(TypeId::aggregate_function) + 1);

const Family& family_of(TypeId id) { return kFamilies[static_cast<size_t>(id)]; }

std::string parameter_text(const Value& value) {
  if (value.is_null()) return "NULL";
  if (value.is<std::string>()) return quote_string(value.string());
  if (value.is<double>()) return fmt::format("{}", value.as<double>());
  if (value.is_number()) return fmt::format("{}", value.as<Int128>());
  std::vector<std::string> elements;
  for (const Value& element : value.list()) elements.push_back(parameter_text(element));
  return fmt::format("[{}]", join(elements, ", "));
}

std::string function_text(const Type& type) {
  if (type.function_parameters().empty()) return type.function_name();
  std::vector<std::string> parameters;
  for (const Value& parameter : type.function_parameters()) parameters.push_back(parameter_text(parameter));
  return fmt::format("{}({})", type.function_name(), join(parameters, ", "));
}

// What stands in the brackets after the family's name.
std::vector<std::string> name_arguments(const Type& type) {
  std::vector<std::string> arguments;
  switch (type.id()) {
    case TypeId::decimal: return {std::to_string(type.precision()), std::to_string(type.scale())};
    case TypeId::fixed_string: return {std::to_string(type.fixed_length())};
    case TypeId::array: return {type.element().name()};
    case TypeId::map: return name_arguments(type.element());
    case TypeId::datetime64: arguments.push_back(std::to_string(type.scale())); break;
    case TypeId::aggregate_function: arguments.push_back(function_text(type)); break;
    default: break;
  }
  if (!type.zone_name().empty()) arguments.push_back(quote_string(type.zone_name()));
  for (const EnumMember& member : type.enum_members()) {
    arguments.push_back(fmt::format("{} = {}", quote_string(member.name), member.value));
  }
  for (size_t i = 0; i < type.fields().size(); ++i) {
    const std::string label = type.field_names().empty() ? "" : backquote_if_needed(type.field_names()[i]) + " ";
    arguments.push_back(label + type.fields()[i].name());
  }
  return arguments;
}

void check_distinct_members(const std::vector<EnumMember>& sorted) {
  std::set<std::string_view> names;
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (!names.insert(sorted[i].name).second || (i > 0 && sorted[i].value == sorted[i - 1].value)) {
      throw Error(ErrorCode::SYNTAX_ERROR, "The Enum element {} = {} repeats a name or a value",
                  quote_string(sorted[i].name), sorted[i].value);
    }
  }
}

}  // namespace

Type::Type(TypeId id) : id_(id), physical_(family_of(id).physical) {}

Type::Type(TypeId id, Physical physical, Parameters parameters)
    : id_(id), physical_(physical), parameters_(std::make_shared<const Parameters>(std::move(parameters))) {}

Type Type::decimal(unsigned precision, unsigned scale) {
  if (precision > 38 && precision <= 76) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "Decimal256 is not implemented. Use a precision of at most 38, not {}",
                precision);
  }
  if (precision < 1 || precision > 38 || scale > precision) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND,
                "Decimal({}, {}) is out of bounds: the precision is 1 to 38, and the scale at most the precision",
                precision, scale);
  }
  const Physical physical = precision <= 9 ? Physical::i32 : precision <= 18 ? Physical::i64 : Physical::i128;
  return {TypeId::decimal, physical, {.precision = precision, .scale = scale}};
}

Type Type::fixed_string(size_t length) {
  constexpr size_t kLongest = 0xFFFFFF;
  if (length < 1 || length > kLongest) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The length of a FixedString is 1 to {}, not {}", kLongest, length);
  }
  return {TypeId::fixed_string, Physical::string, {.length = length}};
}

Type Type::datetime(std::string_view zone) {
  if (zone.empty()) return TypeId::datetime;
  return {TypeId::datetime, Physical::u32, {.zone_name = std::string(zone), .zone = &TimeZone::get(zone)}};
}

Type Type::datetime64(unsigned scale, std::string_view zone) {
  if (scale > 9) throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The scale of a DateTime64 is 0 to 9, not {}", scale);
  const TimeZone* named = zone.empty() ? nullptr : &TimeZone::get(zone);
  return {TypeId::datetime64, Physical::i64, {.scale = scale, .zone_name = std::string(zone), .zone = named}};
}

Type Type::interval(IntervalUnit unit) { return {TypeId::interval, Physical::i64, {.unit = unit}}; }

Type Type::enumeration(TypeId width, std::vector<EnumMember> members) {
  if (members.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "An Enum needs at least one element");
  std::ranges::sort(members, {}, &EnumMember::value);
  if (width == TypeId::enum8 && (members.front().value < INT8_MIN || members.back().value > INT8_MAX)) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The values of an Enum8 are -128 to 127. Use Enum16");
  }
  check_distinct_members(members);
  return {width, family_of(width).physical, {.members = std::move(members)}};
}

Type Type::array(Type element) { return {TypeId::array, Physical::array, {.children = {std::move(element)}}}; }

Type Type::tuple(std::vector<Type> fields, std::vector<std::string> names) {
  VARVE_ASSERT(names.empty() || names.size() == fields.size());
  if (std::set<std::string>(names.begin(), names.end()).size() != names.size()) {
    throw Error(ErrorCode::DUPLICATE_COLUMN, "The names of a Tuple's elements must differ: {}", join(names, ", "));
  }
  return {TypeId::tuple, Physical::tuple, {.children = std::move(fields), .names = std::move(names)}};
}

Type Type::map(Type key, Type value) {
  if (key.is_nullable()) throw Error(ErrorCode::BAD_ARGUMENTS, "The key of a Map cannot be {}", key.name());
  return {TypeId::map, Physical::array, {.children = {tuple({std::move(key), std::move(value)})}}};
}

Type Type::aggregate_function(std::string function, std::vector<Value> parameters, std::vector<Type> arguments) {
  Parameters state{
      .children = std::move(arguments), .function = std::move(function), .function_parameters = std::move(parameters)};
  return {TypeId::aggregate_function, Physical::string, std::move(state)};
}

Type Type::simple_aggregate_function(std::string function, Type stored) {
  Parameters named = stored.parameters();
  named.function = std::move(function);
  stored.parameters_ = std::make_shared<const Parameters>(std::move(named));
  return stored;
}

Type Type::integer(bool is_signed, size_t bytes) {
  VARVE_ASSERT(std::has_single_bit(bytes) && bytes <= 16);
  const TypeId narrowest = is_signed ? TypeId::int8 : TypeId::uint8;
  return static_cast<TypeId>(static_cast<int>(narrowest) + std::countr_zero(bytes));
}

bool Type::can_be_nullable() const { return !is_nested() && id_ != TypeId::aggregate_function; }

Type Type::nullable(bool on) const {
  if (on && !can_be_nullable()) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "The type {} cannot be inside Nullable", name());
  }
  Type result = *this;
  result.nullable_ = on;
  return result;
}

Type Type::low_cardinality(bool on) const {
  Type result = *this;
  result.low_cardinality_ = on;
  return result;
}

Type Type::plain() const {
  Type result = *this;
  result.nullable_ = result.low_cardinality_ = false;
  const bool is_simple_aggregate = id_ != TypeId::aggregate_function && !function_name().empty();
  return is_simple_aggregate ? simple_aggregate_function("", result) : result;
}

size_t Type::width() const {
  // In the order of Physical.
  static constexpr auto kWidths = std::to_array<uint8_t>({1, 2, 4, 8, 16, 1, 2, 4, 8, 16, 4, 8, 16, 0, 0});
  return kWidths[static_cast<size_t>(physical_)];
}

const Type::Parameters& Type::parameters() const {
  static const Parameters none;
  return parameters_ ? *parameters_ : none;
}

unsigned Type::precision() const { return parameters().precision; }
unsigned Type::scale() const { return parameters().scale; }
size_t Type::fixed_length() const { return parameters().length; }
IntervalUnit Type::interval_unit() const { return parameters().unit; }
const std::string& Type::zone_name() const { return parameters().zone_name; }
const TimeZone& Type::time_zone() const { return parameters().zone ? *parameters().zone : TimeZone::server(); }
const std::vector<EnumMember>& Type::enum_members() const { return parameters().members; }
const std::vector<Type>& Type::fields() const { return parameters().children; }
const std::vector<std::string>& Type::field_names() const { return parameters().names; }
const std::string& Type::function_name() const { return parameters().function; }
const std::vector<Value>& Type::function_parameters() const { return parameters().function_parameters; }

const Type& Type::element() const {
  VARVE_ASSERT(physical_ == Physical::array);
  return parameters().children[0];
}

Value Type::default_value() const {
  if (nullable_) return {};
  if (is_enum()) return enum_members().front().value;
  switch (physical_) {
    case Physical::string: return std::string(fixed_length(), '\0');
    case Physical::array: return Value::List{};
    case Physical::tuple: {
      Value::List defaults;
      for (const Type& field : fields()) defaults.push_back(field.default_value());
      return defaults;
    }
    default: return dispatch_number(physical_, []<typename T>() { return Value(T{}); });
  }
}

std::string Type::name() const {
  std::string text(family_of(id_).name);
  if (id_ == TypeId::interval) text += interval_unit_name(interval_unit());
  const std::vector<std::string> arguments = name_arguments(*this);
  if (!arguments.empty() || id_ == TypeId::tuple) text += fmt::format("({})", join(arguments, ", "));
  if (nullable_) text = fmt::format("Nullable({})", text);
  if (low_cardinality_) text = fmt::format("LowCardinality({})", text);
  if (id_ != TypeId::aggregate_function && !function_name().empty()) {
    text = fmt::format("SimpleAggregateFunction({}, {})", function_name(), text);
  }
  return text;
}

bool Type::operator==(const Type& other) const {
  if (id_ != other.id_ || nullable_ != other.nullable_ || low_cardinality_ != other.low_cardinality_) return false;
  if (parameters_ == other.parameters_) return true;

  const Parameters& mine = parameters();
  const Parameters& theirs = other.parameters();
  const auto same_member = [](const EnumMember& a, const EnumMember& b) {
    return a.value == b.value && a.name == b.name;
  };
  return mine.precision == theirs.precision && mine.scale == theirs.scale && mine.length == theirs.length &&
         mine.unit == theirs.unit && mine.zone_name == theirs.zone_name && mine.children == theirs.children &&
         mine.names == theirs.names && mine.function == theirs.function &&
         mine.function_parameters == theirs.function_parameters &&
         std::ranges::equal(mine.members, theirs.members, same_member);
}

std::string_view interval_unit_name(IntervalUnit unit) {
  static constexpr std::array kNames = {"Nanosecond", "Microsecond", "Millisecond", "Second",  "Minute", "Hour",
                                        "Day",        "Week",        "Month",       "Quarter", "Year"};
  return kNames[static_cast<size_t>(unit)];
}

}  // namespace varve
