#include "expr/functions/typing.h"

#include <algorithm>
#include <numeric>

namespace varve {
namespace {

// A literal past 32 bits is a UInt64 only for want of a sign.
bool is_signless_literal(const Expression& value) {
  return value.is_constant() && value.type() == TypeId::uint64 && value.value().as<uint64_t>() <= INT64_MAX;
}

Type widened(const Expression& value, bool beside_float) {
  const Type& type = value.type();
  if (!type.is_number()) return type;
  if (beside_float) return Type(TypeId::float64).nullable(type.is_nullable());
  if (is_signless_literal(value)) return TypeId::int64;
  return type.id() == TypeId::uint64 ? Type(TypeId::int128).nullable(type.is_nullable()) : type;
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
