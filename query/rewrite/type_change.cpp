#include "query/rewrite/type_change.h"

#include <algorithm>

#include "core/text/strings.h"

namespace varve {
namespace {

// A value may take another name, but a name may not take another value.
bool keeps_values(const Type& from, const Type& to) {
  const std::vector<EnumMember>& members = to.enum_members();
  return std::ranges::all_of(from.enum_members(), [&](const EnumMember& old) {
    const auto namesake = std::ranges::find(members, old.name, &EnumMember::name);
    if (namesake != members.end()) return namesake->value == old.value;
    return std::ranges::binary_search(members, old.value, {}, &EnumMember::value);
  });
}

// The integer that the type is stored as, where the two convert without a change.
TypeId stored_as(TypeId id) {
  if (id == TypeId::date) return TypeId::uint16;
  return id == TypeId::datetime ? TypeId::uint32 : id;
}

}  // namespace

bool reads_alike(const Type& from, const Type& to) {
  if (from.is_nullable() != to.is_nullable() || from.physical() != to.physical()) return false;
  if (from.is_enum()) return to.is_enum() ? keeps_values(from, to) : to.is_integer();
  if (stored_as(from.id()) != stored_as(to.id())) return false;
  switch (from.id()) {
    case TypeId::array:
    case TypeId::map: return reads_alike(from.element(), to.element());
    case TypeId::tuple: {
      const bool goes_by_position =
          from.field_names() == to.field_names() || from.field_names().empty() || to.field_names().empty();
      return goes_by_position && std::ranges::equal(from.fields(), to.fields(), reads_alike);
    }
    case TypeId::decimal: return from.scale() == to.scale() && from.precision() <= to.precision();
    case TypeId::datetime64: return from.scale() == to.scale();
    case TypeId::fixed_string:
    case TypeId::interval:
    case TypeId::aggregate_function: return from.plain() == to.plain();
    default: return true;
  }
}

bool widens_version(const TableSchema& schema, size_t column, const Type& to) {
  if (schema.combining.kind != CombiningPolicy::Kind::versioned_collapsing || schema.combining.version != column) {
    return false;
  }
  Expressions others = schema.key_expressions();
  others.pop_back();
  others.insert(others.end(), schema.partition_key.begin(), schema.partition_key.end());
  const Type& from = schema.columns[column].type;
  return std::ranges::count(columns_used(others), column) == 0 && from.is_integer() && to.is_integer() &&
         from.is_signed() == to.is_signed() && from.width() < to.width();
}

void require_same_keys(const TableSchema& schema, size_t column, const Type& to) {
  const StoredColumn& old = schema.columns[column];
  const auto check = [&](const ExpressionPtr& element, bool is_safe, std::string_view key) {
    if (std::ranges::count(columns_used(element), column) == 0 || (element->is_column() && is_safe)) return;
    throw Error(ErrorCode::ALTER_OF_COLUMN_IS_FORBIDDEN,
                "Column {} cannot change from {} to {}, because the {} key uses it. Copy the rows to a new table.",
                backquote_if_needed(old.name), old.type.name(), to.name(), key);
  };
  const bool is_alike = reads_alike(old.type, to);
  const bool is_same_kind = is_alike && old.type.id() == to.id();
  const bool keeps_order = schema.combining.version == column ? is_same_kind : is_alike;
  for (const KeyElement& element : schema.sorting_key) check(element.expression, keeps_order, "sorting");
  for (const ExpressionPtr& element : schema.partition_key) check(element, is_same_kind, "partition");
}

ExpressionPtr convert_strictly(ExpressionPtr value, const Type& to) {
  if (value->type().is_nullable() && !to.is_nullable()) {
    const Type without_null = value->type().id() == TypeId::nothing ? to : value->type().nullable(false);
    value = make_cast(std::move(value), without_null);
  }
  return make_cast(std::move(value), to, CastMode::checked);
}

}  // namespace varve
