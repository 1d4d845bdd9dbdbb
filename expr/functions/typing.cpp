#include "expr/functions/typing.h"

#include <algorithm>
#include <numeric>

#include "expr/cast/conversion.h"

namespace varve {
namespace {

// `type` with `replacement` for every UInt64 in it.
Type without_uint64(const Type& type, TypeId replacement) {
  if (type.id() == TypeId::uint64) return Type(replacement).nullable(type.is_nullable());
  if (!type.is_nested()) return type;
  if (type.id() == TypeId::array) return Type::array(without_uint64(type.element(), replacement));
  std::vector<Type> fields = type.id() == TypeId::map ? type.element().fields() : type.fields();
  for (Type& field : fields) field = without_uint64(field, replacement);
  return type.id() == TypeId::map ? Type::map(fields[0], fields[1])
                                  : Type::tuple(std::move(fields), type.field_names());
}

Type widened(const Expression& value, bool beside_float) {
  const Type& type = value.type();
  if (beside_float && type.is_number()) return Type(TypeId::float64).nullable(type.is_nullable());

  // A literal past 32 bits is a UInt64 only for want of a sign.
  Type as_signed = without_uint64(type, TypeId::int64);
  if (value.is_constant() && !try_cast(value.constant(), as_signed, Strictness::exact).failed) return as_signed;
  return without_uint64(type, TypeId::int128);
}

}  // namespace

Type nullable_if_possible(const Type& type) { return type.can_be_nullable() ? type.nullable() : type; }

Type low_cardinality_if_possible(const Type& type) {
  switch (type.id()) {
    case TypeId::date:
    case TypeId::date32:
    case TypeId::datetime:
    case TypeId::uuid:
    case TypeId::ipv4:
    case TypeId::ipv6: return type.low_cardinality();
    default: return is_plain_number(type) || type.is_string() ? type.low_cardinality() : type;
  }
}

bool passes_low_cardinality(const Expressions& arguments) {
  size_t varying = 0;
  bool found = false;
  for (const ExpressionPtr& argument : arguments) {
    const bool is_low_cardinality = argument->type().is_low_cardinality();
    if (!argument->is_constant() && (!is_low_cardinality || ++varying > 1)) return false;
    found |= is_low_cardinality;
  }
  return found;
}

Type unify(const Expressions& values) {
  std::vector<Type> types;
  for (const ExpressionPtr& value : values) types.push_back(value->type());
  if (const std::optional<Type> common = find_common_type(types)) return *common;

  const bool has_float = std::any_of(types.begin(), types.end(), [](const Type& type) { return type.is_float(); });
  std::vector<Type> wide_types;
  for (const ExpressionPtr& value : values) wide_types.push_back(widened(*value, has_float));
  const std::optional<Type> common = find_common_type(wide_types);
  return common ? *common : common_type(types);
}

Type unify_arguments(CallSite& call, std::span<const size_t> indexes) {
  Expressions values;
  for (const size_t index : indexes) values.push_back(call.expression(index));
  const Type type = unify(values).low_cardinality(false);
  for (const size_t index : indexes) call.convert(index, type);
  return call.type(indexes[0]);
}

Type unify_arguments(CallSite& call) {
  std::vector<size_t> indexes(call.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return unify_arguments(call, indexes);
}

}  // namespace varve
