// What the names of data types mean.
#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "sql/ast/expression.h"
#include "sql/keywords.h"
#include "sql/parser.h"
#include "sql/printer.h"
#include "sql/type_families.h"

namespace varve {
namespace {

using ast::DataType;

// Names that take no arguments, and match only in this case.
constexpr sql::Keyword<TypeId> kPlainTypes[] = {
    {"UInt8", TypeId::uint8},   {"UInt16", TypeId::uint16},   {"UInt32", TypeId::uint32},
    {"UInt64", TypeId::uint64}, {"UInt128", TypeId::uint128}, {"Int8", TypeId::int8},
    {"Int16", TypeId::int16},   {"Int32", TypeId::int32},     {"Int64", TypeId::int64},
    {"Int128", TypeId::int128}, {"Float32", TypeId::float32}, {"Float64", TypeId::float64},
    {"String", TypeId::string}, {"Bool", TypeId::boolean},    {"Date", TypeId::date},
    {"Date32", TypeId::date32}, {"UUID", TypeId::uuid},       {"IPv4", TypeId::ipv4},
    {"IPv6", TypeId::ipv6},     {"Nothing", TypeId::nothing},
};

// Each type's names that match in any case, between commas.
constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"Int8", "TINYINT,TINYINT SIGNED,INT1,INT1 SIGNED,BYTE"},
    {"Int16", "SMALLINT,SMALLINT SIGNED"},
    {"Int32", "INT,INT SIGNED,INTEGER,INTEGER SIGNED,MEDIUMINT,MEDIUMINT SIGNED"},
    {"Int64", "BIGINT,BIGINT SIGNED,SIGNED"},
    {"UInt8", "TINYINT UNSIGNED,INT1 UNSIGNED"},
    {"UInt16", "SMALLINT UNSIGNED,YEAR"},
    {"UInt32", "INT UNSIGNED,INTEGER UNSIGNED,MEDIUMINT UNSIGNED"},
    {"UInt64", "BIGINT UNSIGNED,UNSIGNED,BIT,SET"},
    {"Float32", "FLOAT,REAL,SINGLE"},
    {"Float64", "DOUBLE,DOUBLE PRECISION"},
    {"String",
     "TEXT,TINYTEXT,MEDIUMTEXT,LONGTEXT,BLOB,TINYBLOB,MEDIUMBLOB,LONGBLOB,CLOB,BYTEA,VARCHAR,VARCHAR2,NVARCHAR,"
     "VARBINARY,"
     "CHAR,CHAR VARYING,CHAR LARGE OBJECT,CHARACTER,CHARACTER VARYING,CHARACTER LARGE OBJECT,NCHAR,NCHAR VARYING,"
     "NCHAR LARGE OBJECT,NATIONAL CHAR,NATIONAL CHAR VARYING,NATIONAL CHARACTER,NATIONAL CHARACTER VARYING,"
     "NATIONAL CHARACTER LARGE OBJECT,BINARY VARYING,BINARY LARGE OBJECT"},
    {"FixedString", "BINARY"},
    {"Bool", "BOOL,BOOLEAN"},
    {"Date", "DATE"},
    {"Date32", "DATE32"},
    {"DateTime", "DATETIME,DATETIME32,TIMESTAMP"},
    {"DateTime64", "DATETIME64"},
    {"Decimal", "DECIMAL,DEC,FIXED,NUMERIC"},
    {"Decimal32", "DECIMAL32"},
    {"Decimal64", "DECIMAL64"},
    {"Decimal128", "DECIMAL128"},
    {"Enum", "ENUM"},
    {"IPv4", "INET4"},
    {"IPv6", "INET6"},
};

constexpr std::string_view kMissingTypes =
    "Int256,UInt256,Decimal256,BFloat16,Time,Time64,JSON,Object,Dynamic,Variant,Nested,QBit,Point,Ring,LineString,"
    "MultiLineString,Polygon,MultiPolygon,Geometry";

bool is_listed(std::string_view name, std::string_view names) {
  const auto listed = split(names, ',');
  return std::any_of(listed.begin(), listed.end(),
                     [&](std::string_view each) { return equals_ignoring_case(each, name); });
}

void check_count(const DataType& type, size_t least, size_t most, std::string_view usage) {
  if (type.arguments.size() >= least && type.arguments.size() <= most) return;
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The type {} has a wrong number of arguments. Write {}.",
              to_sql(type), usage);
}

[[noreturn]] void fail_argument(const DataType& type, size_t index, std::string_view wanted) {
  throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Argument {} of the type {} must be {}.", index + 1, to_sql(type),
              wanted);
}

// NULL if the argument is not a literal.
Value literal_argument(const DataType& type, size_t index) {
  const ast::ExpressionPtr& value = type.arguments[index].value;
  const auto* literal = value ? value->as<ast::Literal>() : nullptr;
  return literal ? literal->value : Value();
}

unsigned number_argument(const DataType& type, size_t index) {
  const Value value = literal_argument(type, index);
  if (!value.is<uint64_t>() && !value.is<int64_t>()) fail_argument(type, index, "a whole number");
  if (value.as<uint64_t>() > INT32_MAX) {
    throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "Argument {} of the type {} is out of bounds.", index + 1,
                to_sql(type));
  }
  return value.as<unsigned>();
}

std::string zone_argument(const DataType& type, size_t index) {
  if (index >= type.arguments.size()) return "";
  const Value value = literal_argument(type, index);
  if (!value.is<std::string>()) fail_argument(type, index, "a time zone in quotes");
  return value.string();
}

Type type_argument(const DataType& type, size_t index) {
  if (!type.arguments[index].type) fail_argument(type, index, "a data type");
  return resolve_type(*type.arguments[index].type);
}

Type only_argument(const DataType& type) {
  check_count(type, 1, 1, type.name + "(Type)");
  return type_argument(type, 0);
}

Type make_nullable(const DataType& type) {
  const Type inner = only_argument(type);
  if (inner.is_nullable() || inner.is_low_cardinality()) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "The type {} cannot be inside Nullable.", inner.name());
  }
  return inner.nullable();
}

Type make_low_cardinality(const DataType& type) {
  const Type inner = only_argument(type);
  if (inner.is_low_cardinality() || !inner.can_be_nullable() || inner.id() == TypeId::decimal) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "The type {} cannot be inside LowCardinality.", inner.name());
  }
  return inner.low_cardinality();
}

Type make_decimal(const DataType& type) {
  check_count(type, 0, 2, "Decimal(precision, scale)");
  const size_t count = type.arguments.size();
  return Type::decimal(count > 0 ? number_argument(type, 0) : 10, count > 1 ? number_argument(type, 1) : 0);
}

template <unsigned Precision>
Type make_sized_decimal(const DataType& type) {
  check_count(type, 1, 1, type.name + "(scale)");
  return Type::decimal(Precision, number_argument(type, 0));
}

Type make_fixed_string(const DataType& type) {
  check_count(type, 1, 1, "FixedString(length)");
  return Type::fixed_string(number_argument(type, 0));
}

Type make_datetime(const DataType& type) {
  const bool has_scale = !type.arguments.empty() && literal_argument(type, 0).is_number();
  check_count(type, 0, has_scale ? 2 : 1, "DateTime('zone')");
  const unsigned scale = has_scale ? number_argument(type, 0) : 0;
  const std::string zone = zone_argument(type, has_scale ? 1 : 0);
  return scale == 0 ? Type::datetime(zone) : Type::datetime64(scale, zone);
}

Type make_datetime64(const DataType& type) {
  check_count(type, 0, 2, "DateTime64(scale, 'zone')");
  return Type::datetime64(type.arguments.empty() ? 3 : number_argument(type, 0), zone_argument(type, 1));
}

// A member without a number follows the one before it, and the first is 1.
Type make_enum(const DataType& type) {
  std::vector<EnumMember> members;
  bool fits_byte = true;
  for (size_t i = 0; i < type.arguments.size(); ++i) {
    const bool numbered = type.arguments[i].is_member;
    const Value value = literal_argument(type, i);
    if (numbered ? !value.is<uint64_t>() && !value.is<int64_t>() : !value.is<std::string>()) {
      fail_argument(type, i, "'name' or 'name' = number");
    }
    const Int128 number = numbered ? value.as<Int128>() : members.empty() ? 1 : members.back().value + 1;
    if (number < INT16_MIN || number > INT16_MAX) {
      throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The values of an Enum are -32768 to 32767, unlike in {}.",
                  to_sql(type));
    }
    fits_byte &= number >= INT8_MIN && number <= INT8_MAX;
    members.push_back({numbered ? type.arguments[i].name : value.string(), static_cast<int16_t>(number)});
  }
  const bool is_wide = type.name == "Enum16" || (type.name != "Enum8" && !fits_byte);
  return Type::enumeration(is_wide ? TypeId::enum16 : TypeId::enum8, std::move(members));
}

Type make_tuple(const DataType& type) {
  std::vector<Type> fields;
  std::vector<std::string> names;
  for (size_t i = 0; i < type.arguments.size(); ++i) {
    fields.push_back(type_argument(type, i));
    if (!type.arguments[i].name.empty()) names.push_back(type.arguments[i].name);
  }
  if (!names.empty() && names.size() != fields.size()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "Name all of the elements of {}, or none.", to_sql(type));
  }
  return Type::tuple(std::move(fields), std::move(names));
}

Type make_map(const DataType& type) {
  check_count(type, 2, 2, "Map(Key, Value)");
  return Type::map(type_argument(type, 0), type_argument(type, 1));
}

const DataType& function_argument(const DataType& type) {
  if (!type.arguments[0].type) fail_argument(type, 0, "an aggregate function");
  return *type.arguments[0].type;
}

Type make_aggregate_function(const DataType& type) {
  check_count(type, 1, SIZE_MAX, "AggregateFunction(function, Type, ...)");
  const DataType& function = function_argument(type);
  std::vector<Value> parameters;
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    parameters.push_back(literal_argument(function, i));
    if (!parameters.back().is_null()) continue;
    throw Error(ErrorCode::PARAMETERS_TO_AGGREGATE_FUNCTIONS_MUST_BE_LITERALS,
                "The parameters of {} must be numbers or strings.", to_sql(function));
  }
  std::vector<Type> arguments;
  for (size_t i = 1; i < type.arguments.size(); ++i) arguments.push_back(type_argument(type, i));
  return Type::aggregate_function(function.name, std::move(parameters), std::move(arguments));
}

Type make_simple_aggregate_function(const DataType& type) {
  check_count(type, 2, 2, "SimpleAggregateFunction(function, Type)");
  const DataType& function = function_argument(type);
  if (!function.arguments.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "Parameters in {} are not implemented.", to_sql(type));
  }
  return Type::simple_aggregate_function(function.name, type_argument(type, 1));
}

constexpr sql::Keyword<Type (*)(const DataType&)> kParametricTypes[] = {
    {"Nullable", make_nullable},
    {"LowCardinality", make_low_cardinality},
    {"Array", [](const DataType& type) { return Type::array(only_argument(type)); }},
    {"Decimal", make_decimal},
    {"Decimal32", make_sized_decimal<9>},
    {"Decimal64", make_sized_decimal<18>},
    {"Decimal128", make_sized_decimal<38>},
    {"FixedString", make_fixed_string},
    {"DateTime", make_datetime},
    {"DateTime64", make_datetime64},
    {"Enum", make_enum},
    {"Enum8", make_enum},
    {"Enum16", make_enum},
    {"Tuple", make_tuple},
    {"Map", make_map},
    {"AggregateFunction", make_aggregate_function},
    {"SimpleAggregateFunction", make_simple_aggregate_function},
};

std::optional<Type> resolve_as(std::string_view name, const DataType& type) {
  for (const auto& [spelling, id] : kPlainTypes) {
    if (spelling != name) continue;
    // MySQL's sizes, as in INT(11), FLOAT(7, 2) and VARCHAR(255), mean nothing here.
    Type plain(id);
    check_count(type, 0, plain.is_float() ? 2 : plain.is_integer() || plain.is_string() ? 1 : 0, name);
    return plain;
  }
  for (const auto& [spelling, make] : kParametricTypes) {
    if (spelling == name) return make(type);
  }
  for (int i = 0; name.starts_with("Interval") && i <= static_cast<int>(IntervalUnit::year); ++i) {
    Type interval = Type::interval(static_cast<IntervalUnit>(i));
    if (interval.name() == name) return interval;
  }
  return std::nullopt;
}

}  // namespace

std::vector<TypeFamily> type_families() {
  std::vector<TypeFamily> families;
  for (const auto& plain : kPlainTypes) families.push_back({.name = std::string(plain.phrase)});
  for (const auto& parametric : kParametricTypes) families.push_back({.name = std::string(parametric.phrase)});
  for (const auto& [name, aliases] : kAliases) {
    for (const std::string_view alias : split(aliases, ',')) {
      if (equals_ignoring_case(alias, name)) {
        std::ranges::find(families, name, &TypeFamily::name)->ignores_case = true;
      } else {
        families.push_back({.name = std::string(alias), .ignores_case = true, .alias_to = std::string(name)});
      }
    }
  }
  return families;
}

Type resolve_type(const DataType& type) {
  if (auto resolved = resolve_as(type.name, type)) return *std::move(resolved);
  for (const auto& [name, aliases] : kAliases) {
    if (is_listed(type.name, aliases)) return *resolve_as(name, type);
  }
  if (is_listed(type.name, kMissingTypes))
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The type {} is not implemented.", type.name);

  std::vector<std::string> known;
  for (TypeFamily& family : type_families()) {
    if (family.alias_to.empty()) known.push_back(std::move(family.name));
  }
  throw Error(ErrorCode::UNKNOWN_TYPE, "Unknown data type {}.{}", backquote_if_needed(type.name),
              did_you_mean(type.name, known));
}

}  // namespace varve
