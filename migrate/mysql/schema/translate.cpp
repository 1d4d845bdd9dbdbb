#include "migrate/mysql/schema/translate.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/text/strings.h"
#include "query/table/definition/definition.h"
#include "sql/parser.h"

namespace varve::mysql {
namespace {

// Outside strict mode MySQL stores a wrong value as 0, and shows that as the empty string.
Type translate_enumeration(const std::vector<std::string>& names) {
  std::vector<EnumMember> members;
  if (std::ranges::count(names, "") == 0) members.push_back({"", 0});
  for (size_t i = 0; i < names.size(); ++i) members.push_back({names[i], static_cast<int16_t>(i + 1)});
  return Type::enumeration(names.size() <= INT8_MAX ? TypeId::enum8 : TypeId::enum16, std::move(members));
}

Type translate(const ColumnType& type) {
  switch (type.kind) {
    case Kind::integer: return Type::integer(!type.is_unsigned, std::bit_ceil(type.length));
    case Kind::float32: return TypeId::float32;
    case Kind::float64: return TypeId::float64;
    case Kind::decimal:
      return type.length > kMostDecimalDigits ? TypeId::string : Type::decimal(type.length, type.scale);
    case Kind::bit:
    case Kind::set: return TypeId::uint64;
    case Kind::year: return TypeId::uint16;
    case Kind::date: return TypeId::date32;
    case Kind::time: return TypeId::int64;
    case Kind::datetime: return Type::datetime64(type.scale, "UTC");  // Where every time of day exists exactly once.
    case Kind::timestamp: return type.scale == 0 ? TypeId::datetime : Type::datetime64(type.scale, "");
    case Kind::fixed_text:
      return type.is_binary() && type.length > 0 ? Type::fixed_string(type.length) : TypeId::string;
    case Kind::text:
    case Kind::json: return TypeId::string;
    case Kind::enumeration: return translate_enumeration(type.members);
    case Kind::uuid: return TypeId::uuid;
    case Kind::inet4: return TypeId::ipv4;
    case Kind::inet6: return TypeId::ipv6;
  }
  VARVE_UNREACHABLE();
}

void require_followable(const Table& table) {
  const auto refuse = [&](std::string_view cause, std::string_view remedy) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The table {} {}. {}", backquote(table.name), cause, remedy);
  };
  if (table.key.empty()) {
    refuse("has no primary key, and no unique key of NOT NULL columns", "Add one on the source to have it followed.");
  }
  if (!table.unlogged_changes.empty()) {
    refuse(table.unlogged_changes, "The binlog does not show what that does to its rows, so it cannot be followed.");
  }
  for (const Column& column : table.columns) {
    if (column.name != kSignColumn && column.name != kVersionColumn) continue;
    refuse("has a column " + column.name, "The follower needs that name. Rename it on the source.");
  }
}

ast::ColumnDefinition constant_column(std::string_view name, TypeId type, uint64_t value) {
  return {std::string(name), type_to_ast(type), ast::DefaultKind::materialized, ast::make_literal(value)};
}

}  // namespace

Type translate_type(const Column& column) { return translate(column.type).nullable(column.is_nullable); }

Columns translate_columns(const Table& table) {
  Columns columns;
  for (const Column& column : table.columns) columns.push_back({column.name, translate_type(column)});
  return columns;
}

ast::CreateTable translate_table(const Table& table, Layout layout) {
  ast::CreateTable create{.name = {.table = table.name}, .engine = {.name = "MergeTree"}};
  for (const auto& [name, type] : translate_columns(table)) create.columns.push_back({name, type_to_ast(type)});
  ast::Expressions key;
  for (const size_t position : table.key) key.push_back(ast::make_identifier(table.columns[position].name));
  create.engine.order_by = key.size() == 1 ? key[0] : ast::make_call("tuple", key);
  if (layout == Layout::plain) return create;

  require_followable(table);
  create.columns.push_back(constant_column(kSignColumn, TypeId::int8, 1));
  create.columns.push_back(constant_column(kVersionColumn, TypeId::uint64, kCopiedVersion));
  create.engine.name = "ReplacingMergeTree";
  create.engine.arguments = {ast::make_identifier(std::string(kVersionColumn))};
  return create;
}

}  // namespace varve::mysql
