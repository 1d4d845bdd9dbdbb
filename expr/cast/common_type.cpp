// Which types hold the values of which.
#include <algorithm>

#include "core/text/strings.h"
#include "expr/cast.h"
#include "expr/cast/conversion.h"

namespace varve {
namespace {

using Types = std::vector<Type>;

template <typename Predicate>
bool all_are(const Types& types, const Predicate& predicate) {
  return std::all_of(types.begin(), types.end(), predicate);
}

bool all_have_id(const Types& types, TypeId id) {
  return all_are(types, [&](const Type& type) { return type.id() == id; });
}

const Type* find_id(const Types& types, TypeId id) {
  const auto found = std::find_if(types.begin(), types.end(), [&](const Type& type) { return type.id() == id; });
  return found == types.end() ? nullptr : &*found;
}

unsigned largest_scale(const Types& types) {
  unsigned scale = 0;
  for (const Type& type : types) scale = std::max(scale, type.scale());
  return scale;
}

unsigned whole_digits(const Type& type) {
  if (type.id() == TypeId::decimal) return type.precision() - type.scale();
  switch (type.width()) {
    case 1: return 3;
    case 2: return 5;
    case 4: return 10;
    case 8: return type.is_signed() ? 19 : 20;
    default: return 39;
  }
}

// A Decimal(9, 0) is stored as an Int32 and a Decimal(18, 0) as an Int64, so those hold one digit more than they say.
unsigned digits_beside_decimal(const Type& integer) {
  return whole_digits(integer) - (integer.id() == TypeId::int32 || integer.id() == TypeId::int64 ? 1 : 0);
}

std::optional<Type> common_decimal(const Types& types) {
  const unsigned scale = largest_scale(types);
  unsigned digits = scale;
  for (const Type& type : types) {
    if (type.is_float()) return std::nullopt;
    digits = std::max(digits, type.is_integer() ? scale + digits_beside_decimal(type) : type.precision());
  }
  if (digits > 38) return std::nullopt;
  return decimal_of_width(digits <= 9 ? 4 : digits <= 18 ? 8 : 16, scale);
}

std::optional<Type> common_number(const Types& types) {
  if (find_id(types, TypeId::decimal)) return common_decimal(types);
  size_t signed_width = 0;
  size_t unsigned_width = 0;
  size_t float_width = 0;
  for (const Type& type : types) {
    size_t& width = type.is_float() ? float_width : type.is_unsigned() ? unsigned_width : signed_width;
    width = std::max(width, type.width());
  }
  const size_t integer_width = std::max(signed_width, unsigned_width);
  if (float_width > 0) {
    if (integer_width > 4) return std::nullopt;
    return float_width == 4 && integer_width <= 2 ? TypeId::float32 : TypeId::float64;
  }
  if (signed_width == 0) return integer_width == 1 ? types[0] : Type::integer(false, integer_width);
  if (signed_width > unsigned_width) return Type::integer(true, signed_width);
  if (unsigned_width >= 8) return std::nullopt;
  return Type::integer(true, 2 * unsigned_width);
}

Type common_temporal(const Types& types) {
  if (const Type* precise = find_id(types, TypeId::datetime64)) {
    return Type::datetime64(largest_scale(types), precise->zone_name());
  }
  const Type* time = find_id(types, TypeId::datetime);
  if (!time) return TypeId::date32;
  return find_id(types, TypeId::date32) ? Type::datetime64(0, time->zone_name()) : *time;
}

std::optional<Type> common_interval(const Types& types) {
  const auto [finest, coarsest] = std::minmax_element(
      types.begin(), types.end(),
      [](const Type& left, const Type& right) { return left.interval_unit() < right.interval_unit(); });
  const auto counts_months = [](const Type& type) { return type.interval_unit() >= IntervalUnit::month; };
  return counts_months(*finest) == counts_months(*coarsest) ? std::optional(*finest) : std::nullopt;
}

std::optional<Type> common_tuple(const Types& types) {
  const size_t size = types[0].fields().size();
  if (!all_are(types, [&](const Type& type) { return type.fields().size() == size; })) return std::nullopt;
  Types fields;
  for (size_t position = 0; position < size; ++position) {
    Types candidates;
    for (const Type& type : types) candidates.push_back(type.fields()[position]);
    const std::optional<Type> field = find_common_type(candidates);
    if (!field) return std::nullopt;
    fields.push_back(*field);
  }
  const std::vector<std::string>& names = types[0].field_names();
  const bool names_agree = all_are(types, [&](const Type& type) { return type.field_names() == names; });
  return Type::tuple(std::move(fields), names_agree ? names : std::vector<std::string>());
}

std::optional<Type> common_collection(const Types& types) {
  Types elements;
  for (const Type& type : types) elements.push_back(type.element());
  const std::optional<Type> element = find_common_type(elements);
  if (!element) return std::nullopt;
  return types[0].id() == TypeId::array ? Type::array(*element) : Type::map(element->fields()[0], element->fields()[1]);
}

std::optional<Type> common_plain(const Types& types) {
  if (types.empty()) return Type();
  if (all_are(types, [&](const Type& type) { return type == types[0]; })) return types[0];
  if (all_have_id(types, TypeId::array) || all_have_id(types, TypeId::map)) return common_collection(types);
  if (all_have_id(types, TypeId::tuple)) return common_tuple(types);
  if (all_have_id(types, TypeId::interval)) return common_interval(types);
  if (all_are(types, [](const Type& type) { return type.is_temporal(); })) return common_temporal(types);
  if (all_are(types, [](const Type& type) { return type.is_number() || type.is_enum(); })) return common_number(types);
  if (all_are(types, [](const Type& type) { return type.is_string() || type.is_enum(); })) return TypeId::string;
  if (all_are(types, [](const Type& type) { return type.id() == TypeId::ipv4 || type.id() == TypeId::ipv6; })) {
    return TypeId::ipv6;
  }
  return std::nullopt;
}

bool is_lossless_number(const Type& source, const Type& target) {
  if (target.id() == TypeId::boolean) return false;
  if (target.id() == TypeId::decimal) {
    return !source.is_float() && target.scale() >= source.scale() && whole_digits(target) >= whole_digits(source);
  }
  return common_number({target, source}) == target;
}

}  // namespace

std::optional<Type> find_common_type(std::span<const Type> types) {
  if (!types.empty() && std::equal(types.begin() + 1, types.end(), types.begin())) return types[0];
  Types plain_types;
  bool is_nullable = false;
  bool is_low_cardinality = true;
  for (const Type& type : types) {
    is_nullable |= type.is_nullable();
    if (type.id() == TypeId::nothing) continue;
    is_low_cardinality &= type.is_low_cardinality();
    plain_types.push_back(type.plain());
  }
  const std::optional<Type> common = common_plain(plain_types);
  if (!common || (is_nullable && !common->can_be_nullable())) return std::nullopt;
  return common->nullable(is_nullable).low_cardinality(is_low_cardinality && !plain_types.empty());
}

Type common_type(std::span<const Type> types) {
  if (const std::optional<Type> common = find_common_type(types)) return *common;
  constexpr size_t kNamesShown = 8;
  std::vector<std::string> names;
  for (const Type& type : types) {
    if (names.size() == kNamesShown) break;
    if (std::find(names.begin(), names.end(), type.name()) == names.end()) names.push_back(type.name());
  }
  throw Error(ErrorCode::NO_COMMON_TYPE, "No one type holds all of {}. Cast the values to the same type.",
              join(names, ", "));
}

Type common_type(const Type& left, const Type& right) { return common_type(Types{left, right}); }

bool is_lossless_cast(const Type& source, const Type& target) {
  if (source.is_nullable() && !target.is_nullable()) return false;
  const Type from = source.plain();
  const Type to = target.plain();
  if (from == to || from.id() == TypeId::nothing) return true;
  if (from.is_number() && to.is_number()) return is_lossless_number(from, to);
  if (from.id() == TypeId::date) return to.id() == TypeId::date32;
  if (from.id() == TypeId::datetime) return to.id() == TypeId::datetime || to.id() == TypeId::datetime64;
  if (from.id() != to.id()) return false;
  if (from.id() == TypeId::datetime64) return from.scale() == to.scale();
  if (from.physical() == Physical::array) return is_lossless_cast(from.element(), to.element());
  if (from.id() == TypeId::tuple) {
    return from.field_names() == to.field_names() &&
           std::equal(from.fields().begin(), from.fields().end(), to.fields().begin(), to.fields().end(),
                      is_lossless_cast);
  }
  const auto is_same = [](const EnumMember& left, const EnumMember& right) {
    return left.value == right.value && left.name == right.name;
  };
  if (!from.is_enum()) return false;
  auto member = to.enum_members().begin();
  for (const EnumMember& wanted : from.enum_members()) {
    member = std::find_if(member, to.enum_members().end(), [&](const auto& other) { return is_same(wanted, other); });
  }
  return member != to.enum_members().end();
}

}  // namespace varve
