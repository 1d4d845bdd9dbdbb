// Picks the conversion for two types, and handles NULLs, nesting and failures around it.
#include "expr/cast.h"

#include <algorithm>

#include "core/text/write.h"
#include "core/vector/builder.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"

namespace varve {
namespace {

[[noreturn]] void refuse(const Type& source, const Type& target, ErrorCode code = ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT) {
  throw Error(code, "Cannot convert {} to {}.", source.name(), target.name());
}

bool has_scale(const Type& type) { return type.id() == TypeId::decimal || type.id() == TypeId::datetime64; }

bool counts_as_number(const Type& type) {
  return type.is_number() || type.is_temporal() || type.is_enum() || type.id() == TypeId::interval ||
         type.id() == TypeId::ipv4;
}

Conversion to_enum(const Vector& source, const Type& target) {
  const std::vector<EnumMember>& members = target.enum_members();
  const auto is_member = [&](int16_t value) {
    return std::binary_search(members.begin(), members.end(), EnumMember{.value = value},
                              [](const EnumMember& left, const EnumMember& right) { return left.value < right.value; });
  };
  const Conversion numbers = convert_numbers(source, TypeId::int16, Strictness::range);
  const Buffer unknown = Buffer::allocate(source.size());
  Vector known = Vector::allocate(TypeId::int16, source.size());
  for (size_t row = 0; row < source.size(); ++row) {
    const int16_t value = numbers.values.values<int16_t>()[row];
    unknown.as<bool>()[row] = !is_member(value);
    known.mutable_values<int16_t>()[row] = unknown.as<bool>()[row] ? members[0].value : value;
  }
  const auto explain = [source, target](size_t row) {
    return Error(ErrorCode::UNKNOWN_ELEMENT_OF_ENUM, "{} is not a member of {}.",
                 to_sql_literal(source.type(), source.value(row)), target.name());
  };
  return {wrap_numbers(known, target), either_mask(unknown, numbers.failed, source.size()), explain};
}

// Members keep their numbers, so a name may not move to another.
void require_same_numbering(const Type& source, const Type& target) {
  for (const EnumMember& from : source.enum_members()) {
    for (const EnumMember& to : target.enum_members()) {
      if (from.value == to.value || from.name != to.name) continue;
      throw Error(ErrorCode::CANNOT_CONVERT_TYPE,
                  "The member '{}' is {} in one enum and {} in the other. Convert through String.", from.name,
                  from.value, to.value);
    }
  }
}

// An IPv4 address is the IPv6 address ::ffff:a.b.c.d.
Conversion between_addresses(const Vector& source, const Type& target) {
  constexpr UInt128 kMappedPrefix = 0xffff;
  Conversion result{.values = wrap_numbers(source, target), .failed = Buffer::zeroed(source.size())};
  for (size_t row = 0; row < source.size(); ++row) {
    if (target.id() == TypeId::ipv6) {
      result.values.mutable_values<UInt128>()[row] |= kMappedPrefix << 32;
    } else {
      result.failed.as<bool>()[row] = source.values<UInt128>()[row] >> 32 != kMappedPrefix;
    }
  }
  return result;
}

Conversion to_number(const Vector& source, const Type& target, Strictness strictness) {
  const Type& from = source.type();
  if (target.id() == TypeId::boolean) {
    return {.values = Vector::wrap(target, truth_mask(source), source.size())};
  }
  if (target.is_enum()) {
    if (from.is_enum()) require_same_numbering(from, target);
    return to_enum(source, target);
  }
  if (target.is_temporal()) return convert_to_temporal(source, target, strictness);
  if (from.id() == TypeId::interval && target.id() == TypeId::interval) return convert_interval(source, target);
  return (has_scale(from) || has_scale(target) ? convert_scaled : convert_numbers)(source, target, strictness);
}

// `arrays` gives the offsets, and `elements` its converted elements.
Conversion as_arrays(const Vector& arrays, Conversion elements, const Type& target) {
  Conversion result{.values = Vector::array(target, arrays.data(), elements.values, arrays.size())};
  if (!elements.failed) return result;
  const auto first_failure = [arrays, failed = elements.failed](size_t row) {
    const size_t begin = arrays.offsets()[row];
    const size_t length = arrays.offsets()[row + 1] - begin;
    return begin + first_set(failed.slice(begin, length), length);
  };
  result.failed = Buffer::allocate(arrays.size());
  for (size_t row = 0; row < arrays.size(); ++row) {
    result.failed.as<bool>()[row] = first_failure(row) < arrays.offsets()[row + 1];
  }
  result.explain = [first_failure, explain = std::move(elements.explain)](size_t row) {
    return explain(first_failure(row));
  };
  return result;
}

// Fields go by name if both tuples have names and share one, and otherwise by position. An unmatched field is empty.
std::vector<std::optional<size_t>> match_fields(const Type& source, const Type& target) {
  const std::vector<std::string>& names = source.field_names();
  std::vector<std::optional<size_t>> sources;
  for (const std::string& name : target.field_names()) {
    const size_t position = std::find(names.begin(), names.end(), name) - names.begin();
    sources.push_back(position < names.size() ? std::optional(position) : std::nullopt);
  }
  if (std::any_of(sources.begin(), sources.end(), [](const auto& found) { return found.has_value(); })) return sources;
  if (source.fields().size() != target.fields().size()) refuse(source, target, ErrorCode::TYPE_MISMATCH);
  sources.resize(target.fields().size());
  for (size_t position = 0; position < sources.size(); ++position) sources[position] = position;
  return sources;
}

Conversion to_tuple(const Vector& source, const Type& target, Strictness strictness) {
  const size_t rows = source.size();
  Conversion result;
  std::vector<Vector> fields;
  std::vector<Conversion> failures;
  for (const std::optional<size_t> position : match_fields(source.type(), target)) {
    const Type& type = target.fields()[fields.size()];
    Conversion field = position ? try_cast(source.fields()[*position], type, strictness)
                                : Conversion{.values = default_vector(type, rows)};
    fields.push_back(field.values);
    result.failed = either_mask(result.failed, field.failed, rows);
    if (field.failed) failures.push_back(std::move(field));
  }
  result.values = Vector::tuple(target, std::move(fields), rows);
  result.explain = [failures = std::move(failures)](size_t row) {
    const auto has_failed = [&](const Conversion& field) { return field.failed.as<bool>()[row]; };
    return std::find_if(failures.begin(), failures.end(), has_failed)->explain(row);
  };
  return result;
}

// A map can be written as ([keys], [values]).
Conversion to_map_from_pair(const Vector& source, const Type& target, Strictness strictness) {
  const std::vector<Vector>& sides = source.fields();
  const auto is_array = [](const Vector& side) { return side.type().id() == TypeId::array; };
  if (sides.size() != 2 || !is_array(sides[0]) || !is_array(sides[1])) {
    refuse(source.type(), target, ErrorCode::TYPE_MISMATCH);
  }
  if (!std::equal(sides[0].offsets().begin(), sides[0].offsets().end(), sides[1].offsets().begin())) {
    throw Error(ErrorCode::TYPE_MISMATCH, "A map needs as many values as keys.");
  }
  const Vector& keys = sides[0].elements();
  const Vector& values = sides[1].elements();
  const Vector pairs = Vector::tuple(Type::tuple({keys.type(), values.type()}), {keys, values}, keys.size());
  return as_arrays(sides[0], try_cast(pairs, target.element(), strictness), target);
}

Conversion to_nested(const Vector& source, const Type& target, Strictness strictness) {
  const Type& from = source.type();
  if (from.physical() == Physical::array && target.physical() == Physical::array) {
    return as_arrays(source, try_cast(source.elements(), target.element(), strictness), target);
  }
  if (from.id() == TypeId::tuple && target.id() == TypeId::tuple) return to_tuple(source, target, strictness);
  if (from.id() == TypeId::tuple && target.id() == TypeId::map) return to_map_from_pair(source, target, strictness);
  refuse(from, target, ErrorCode::TYPE_MISMATCH);
}

Conversion convert_plain(const Vector& source, const Type& target, Strictness strictness) {
  const Type& from = source.type();
  const auto is_between = [&](TypeId one, TypeId other) {
    return (from.id() == one && target.id() == other) || (from.id() == other && target.id() == one);
  };
  if (from == target) return {.values = source};
  if (from.id() == TypeId::nothing) return {.values = default_vector(target, source.size())};
  if (target.is_string()) return convert_to_string(source, target);
  if (target.id() == TypeId::aggregate_function && (from.id() == TypeId::string || from.id() == target.id())) {
    if (from.id() == target.id() &&
        (from.function_name() != target.function_name() || from.fields() != target.fields())) {
      refuse(from, target, ErrorCode::CANNOT_CONVERT_TYPE);
    }
    return {.values = source.with_type(target)};
  }
  if (from.is_string() && target.id() != TypeId::nothing) return convert_from_string(source, target, strictness);
  if (target.is_nested()) return to_nested(source, target, strictness);
  if (counts_as_number(from) && counts_as_number(target)) return to_number(source, target, strictness);
  if (is_between(TypeId::ipv4, TypeId::ipv6)) return between_addresses(source, target);
  if (is_between(TypeId::uint128, TypeId::uuid) || is_between(TypeId::uint128, TypeId::ipv6)) {
    return {.values = source.with_type(target)};
  }
  refuse(from, target);
}

Error out_of_range(const Vector& source, size_t row, const Type& target, Strictness strictness) {
  ErrorCode code = ErrorCode::CANNOT_CONVERT_TYPE;
  if (strictness == Strictness::range) code = ErrorCode::VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE;
  if (source.type().id() == TypeId::decimal || target.id() == TypeId::decimal) code = ErrorCode::DECIMAL_OVERFLOW;
  return Error(code, "The value {} does not fit the type {}. Use a wider type, or correct the value.",
               to_sql_literal(source.type(), source.value(row)), target.name());
}

// Puts the NULLs of the source back: as NULLs, as the type's default, or as failures.
void restore_nulls(Conversion& result, const Buffer& nulls, const Type& target, Strictness strictness) {
  const size_t rows = result.values.size();
  if (result.failed) mask_and_not(result.failed, nulls, rows);
  if (target.is_nullable()) return result.values.set_nulls(either_mask(nulls, result.values.null_buffer(), rows));

  const std::vector<uint32_t> present = rows_where(nulls, false, rows);
  result.values = spread(result.values.take(present), present, rows);
  if (strictness == Strictness::range) return;
  result.failed = either_mask(result.failed, nulls, rows);
  result.explain = [nulls, target, other = std::move(result.explain)](size_t row) {
    if (!nulls.as<bool>()[row]) return other(row);
    return Error(ErrorCode::CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN,
                 "Cannot convert NULL to {}. Use a Nullable type, or ifNull().", target.name());
  };
}

}  // namespace

Conversion try_cast(const Vector& source, const Type& target, Strictness strictness) {
  const size_t rows = source.size();
  const Type plain_target = target.plain();
  const Vector plain = source.with_type(source.type().plain());

  // CAST to a Nullable type makes NULL of text that does not parse, but not for an Enum or a Bool.
  const bool forgives_text = strictness == Strictness::wrap && target.is_nullable() && plain.type().is_string() &&
                             !target.is_string() && !target.is_enum() && target.id() != TypeId::boolean;
  Conversion result = convert_plain(plain, plain_target, forgives_text ? Strictness::exact : strictness);
  if (first_set(result.failed, rows) == rows) result.failed = {};
  if (forgives_text) result.values.set_nulls(std::exchange(result.failed, {}));
  if (result.failed && !result.explain) {
    result.explain = [=](size_t row) { return out_of_range(plain, row, plain_target, strictness); };
  }
  if (first_set(source.null_buffer(), rows) < rows) restore_nulls(result, source.null_buffer(), target, strictness);
  result.values = result.values.with_type(target);
  return result;
}

Vector values_or_throw(Conversion conversion) {
  const size_t row = first_set(conversion.failed, conversion.values.size());
  if (row < conversion.values.size()) throw CastError(conversion.explain(row), row);
  return std::move(conversion.values);
}

void require_castable(const Type& source, const Type& target) {
  try_cast(VectorBuilder(source).finish(), target, Strictness::wrap);
}

Vector cast(const Vector& source, const Type& target, CastMode mode) {
  const Type& from = source.type();
  const Type result_type = mode == CastMode::or_null ? target.nullable() : target;
  if (from == result_type) return source;
  if (from.plain() == target.plain() && (result_type.is_nullable() || !from.is_nullable())) {
    return source.with_type(result_type);
  }
  if (source.is_constant() && source.size() > 0) {
    return Vector::constant(cast(source.base(), target, mode), 0, source.size());
  }
  if (mode != CastMode::or_null) {
    return values_or_throw(
        try_cast(source.flatten(), target, mode == CastMode::wrap ? Strictness::wrap : Strictness::range));
  }
  Conversion result = try_cast(source.flatten(), result_type, Strictness::exact);
  result.values.set_nulls(either_mask(result.values.null_buffer(), result.failed, source.size()));
  return result.values;
}

Value cast_value(const Value& value, const Type& source, const Type& target, CastMode mode) {
  return cast(make_vector(source, {value}), target, mode).value(0);
}

}  // namespace varve
