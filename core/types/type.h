// core/types/type.h: SQL types, and the few physical layouts that hold them.
//
// Nullable and LowCardinality are flags on a type, not wrappers around it: Nullable(Int32) has the id int32.
// LowCardinality is only a name for clients; any vector or stored column may use a dictionary.
//
// A Type is an immutable value and is cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/types/value.h"

namespace varve {

class TimeZone;

enum class TypeId : uint8_t {
  nothing,  // The type of NULL's value and of the elements of []. Laid out as u8.
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  uint128,
  int8,
  int16,
  int32,
  int64,
  int128,
  float32,
  float64,
  decimal,  // i32, i64 or i128, by precision.
  string,
  fixed_string,  // Laid out as string; every value has the type's length.
  date,          // u16 days since 1970.
  date32,        // i32 days since 1970.
  datetime,      // u32 seconds since 1970.
  datetime64,    // i64 ticks of 10^-scale seconds since 1970.
  interval,      // i64 units.
  enum8,
  enum16,
  uuid,  // u128 whose high 64 bits are the first half of the text.
  ipv4,  // u32.
  ipv6,  // u128 whose highest byte is the first of the address.
  array,
  tuple,
  map,                 // Laid out as an array of (key, value) tuples.
  aggregate_function,  // A serialized state, laid out as string.
};

enum class Physical : uint8_t { u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64, string, array, tuple };

enum class IntervalUnit : uint8_t {
  nanosecond,
  microsecond,
  millisecond,
  second,
  minute,
  hour,
  day,
  week,
  month,
  quarter,
  year,
};

struct EnumMember {
  std::string name;
  int16_t value = 0;
};

class Type {
 public:
  // For every type that needs no parameter, DateTime in the server's zone included.
  Type(TypeId id = TypeId::nothing);

  // These throw on parameters that a user can get wrong.
  static Type decimal(unsigned precision, unsigned scale);
  static Type fixed_string(size_t length);
  static Type datetime(std::string_view zone);  // An empty zone is the server's.
  static Type datetime64(unsigned scale, std::string_view zone);
  static Type interval(IntervalUnit unit);
  static Type enumeration(TypeId width, std::vector<EnumMember> members);
  static Type array(Type element);
  static Type tuple(std::vector<Type> fields, std::vector<std::string> names = {});
  static Type map(Type key, Type value);
  static Type aggregate_function(std::string function, std::vector<Value> parameters, std::vector<Type> arguments);
  static Type simple_aggregate_function(std::string function, Type stored);
  static Type null() { return Type().nullable(); }
  static Type integer(bool is_signed, size_t bytes);

  Type nullable(bool on = true) const;  // Throws where !can_be_nullable().
  Type low_cardinality(bool on = true) const;
  Type plain() const;  // Without Nullable, LowCardinality and SimpleAggregateFunction at the top.

  TypeId id() const { return id_; }
  Physical physical() const { return physical_; }
  bool is_nullable() const { return nullable_; }
  bool is_low_cardinality() const { return low_cardinality_; }
  bool can_be_nullable() const;

  // These look through Nullable and LowCardinality. Bool counts as an unsigned integer.
  bool is_unsigned() const { return id_ >= TypeId::boolean && id_ <= TypeId::uint128; }
  bool is_signed() const { return id_ >= TypeId::int8 && id_ <= TypeId::int128; }
  bool is_integer() const { return is_unsigned() || is_signed(); }
  bool is_float() const { return id_ == TypeId::float32 || id_ == TypeId::float64; }
  bool is_number() const { return is_integer() || is_float() || id_ == TypeId::decimal; }
  bool is_string() const { return id_ == TypeId::string || id_ == TypeId::fixed_string; }
  bool is_temporal() const { return id_ >= TypeId::date && id_ <= TypeId::datetime64; }
  bool is_enum() const { return id_ == TypeId::enum8 || id_ == TypeId::enum16; }
  bool is_fixed_width() const { return physical_ < Physical::string; }
  bool is_nested() const { return physical_ > Physical::string; }

  size_t width() const;  // Bytes of one value in a flat vector: 16 for strings, 0 for nested types.

  unsigned precision() const;
  unsigned scale() const;  // Of Decimal and DateTime64; 0 for the rest.
  size_t fixed_length() const;
  IntervalUnit interval_unit() const;
  const std::string& zone_name() const;                 // Empty unless the type spells out a zone.
  const TimeZone& time_zone() const;                    // That zone, or else the server's.
  const std::vector<EnumMember>& enum_members() const;  // Sorted by value.
  const Type& element() const;                          // Of an Array; of a Map, Tuple(key, value).
  const std::vector<Type>& fields() const;              // Of a Tuple; of an AggregateFunction, its arguments.
  const std::vector<std::string>& field_names() const;  // Empty for an unnamed tuple.
  const std::string& function_name() const;             // Of an AggregateFunction or SimpleAggregateFunction.
  const std::vector<Value>& function_parameters() const;

  Value default_value() const;
  std::string name() const;  // As ClickHouse spells it.
  bool operator==(const Type& other) const;

 private:
  struct Parameters;
  Type(TypeId id, Physical physical, Parameters parameters);
  const Parameters& parameters() const;

  TypeId id_;
  Physical physical_;
  bool nullable_ = false;
  bool low_cardinality_ = false;
  std::shared_ptr<const Parameters> parameters_;
};

// "Second" for IntervalUnit::second.
std::string_view interval_unit_name(IntervalUnit unit);

struct Column {
  std::string name;
  Type type;
};
using Columns = std::vector<Column>;

}  // namespace varve
