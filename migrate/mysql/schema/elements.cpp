#include "migrate/mysql/schema/elements.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve::mysql {
namespace {

constexpr uint64_t kLongestText = UINT32_MAX;
constexpr uint64_t kMostFloat32Bits = 24;

struct TypeName {
  std::string_view phrase;
  Kind kind;
  uint64_t length = 0;
  std::string_view charset = {};
};

// Longer phrases come before those that they begin with.
constexpr TypeName kTypeNames[] = {
    {"TINYINT", Kind::integer, 1},
    {"BOOL", Kind::integer, 1},
    {"BOOLEAN", Kind::integer, 1},
    {"SMALLINT", Kind::integer, 2},
    {"MEDIUMINT", Kind::integer, 3},
    {"INT", Kind::integer, 4},
    {"INTEGER", Kind::integer, 4},
    {"BIGINT", Kind::integer, 8},
    {"FLOAT", Kind::float32},
    {"DOUBLE PRECISION", Kind::float64},
    {"DOUBLE", Kind::float64},
    {"DECIMAL", Kind::decimal, 10},
    {"DEC", Kind::decimal, 10},
    {"NUMERIC", Kind::decimal, 10},
    {"BIT", Kind::bit, 1},
    {"YEAR", Kind::year},
    {"DATE", Kind::date},
    {"TIME", Kind::time},
    {"DATETIME", Kind::datetime},
    {"TIMESTAMP", Kind::timestamp},
    {"CHAR", Kind::fixed_text, 1},
    {"BINARY", Kind::fixed_text, 1, "binary"},
    {"VARCHAR", Kind::text},
    {"VARBINARY", Kind::text, 0, "binary"},
    {"TINYTEXT", Kind::text, 0xFF},
    {"TEXT", Kind::text, 0xFFFF},
    {"MEDIUMTEXT", Kind::text, 0xFFFFFF},
    {"LONGTEXT", Kind::text, kLongestText},
    {"TINYBLOB", Kind::text, 0xFF, "binary"},
    {"BLOB", Kind::text, 0xFFFF, "binary"},
    {"MEDIUMBLOB", Kind::text, 0xFFFFFF, "binary"},
    {"LONGBLOB", Kind::text, kLongestText, "binary"},
    {"VECTOR", Kind::text, kLongestText, "binary"},
    {"GEOMETRY", Kind::text, kLongestText, "binary"},
    {"POINT", Kind::text, kLongestText, "binary"},
    {"LINESTRING", Kind::text, kLongestText, "binary"},
    {"POLYGON", Kind::text, kLongestText, "binary"},
    {"MULTIPOINT", Kind::text, kLongestText, "binary"},
    {"MULTILINESTRING", Kind::text, kLongestText, "binary"},
    {"MULTIPOLYGON", Kind::text, kLongestText, "binary"},
    {"GEOMETRYCOLLECTION", Kind::text, kLongestText, "binary"},
    {"GEOMCOLLECTION", Kind::text, kLongestText, "binary"},
    {"ENUM", Kind::enumeration},
    {"SET", Kind::set},
    {"JSON", Kind::json},
    {"UUID", Kind::uuid},
    {"INET4", Kind::inet4},
    {"INET6", Kind::inet6},
};

bool has_charset(Kind kind) {
  return kind == Kind::fixed_text || kind == Kind::text || kind == Kind::enumeration || kind == Kind::set;
}

void read_members(Tokens& in, ColumnType& type) {
  do {
    std::string& member = type.members.emplace_back(in.string());
    member.erase(member.find_last_not_of(' ') + 1);
  } while (in.accept(","));
}

void read_sizes(Tokens& in, ColumnType& type) {
  const uint64_t size = in.number();
  const bool has_scale = in.accept(",");
  if (has_scale) type.scale = std::min<uint64_t>(in.number(), UINT8_MAX);
  if (type.kind == Kind::time || type.kind == Kind::datetime || type.kind == Kind::timestamp) {
    type.scale = std::min<uint64_t>(size, UINT8_MAX);
  } else if (type.kind == Kind::float32 && !has_scale) {
    if (size > kMostFloat32Bits) type.kind = Kind::float64;
  } else if (type.kind == Kind::year) {
    if (size != 4) throw Error(ErrorCode::NOT_IMPLEMENTED, "YEAR({}) is not implemented. Make it YEAR.", size);
  } else if (type.kind != Kind::integer) {
    type.length = size;
  }
}

bool is_within_limits(const ColumnType& type) {
  switch (type.kind) {
    case Kind::decimal: return type.length >= 1 && type.length <= 65 && type.scale <= type.length;
    case Kind::bit: return type.length <= 64;
    case Kind::time:
    case Kind::datetime:
    case Kind::timestamp: return type.scale <= 6;
    case Kind::fixed_text: return type.length <= UINT8_MAX;
    case Kind::enumeration: return !type.members.empty() && type.members.size() <= INT16_MAX;
    case Kind::set: return !type.members.empty() && type.members.size() <= 64;
    default: return true;
  }
}

ColumnType read_type(Tokens& in, std::string_view column) {
  const auto* known = std::ranges::find_if(kTypeNames, [&](const TypeName& name) { return in.accept(name.phrase); });
  if (known == std::end(kTypeNames)) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The type {} of the column {} is not implemented.", in.name(),
                backquote(column));
  }
  ColumnType type{.kind = known->kind, .length = known->length, .charset = std::string(known->charset)};
  type.counts_bytes = type.kind == Kind::text && type.length > 0;
  if (in.accept("(")) {
    type.kind == Kind::enumeration || type.kind == Kind::set ? read_members(in, type) : read_sizes(in, type);
    in.expect(")");
  }
  if (!is_within_limits(type)) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The type of the column {} is too large.", backquote(column));
  }
  return type;
}

bool at_attribute(const Tokens& in) {
  return in.at_item_end() ||
         in.at_any({"NOT NULL", "NULL", "COMMENT", "COLLATE", "AUTO_INCREMENT", "PRIMARY", "UNIQUE", "KEY", "ON UPDATE",
                    "CHECK", "CONSTRAINT", "REFERENCES", "FIRST", "AFTER", "INVISIBLE", "VISIBLE", "WITH", "WITHOUT"});
}

void read_default(Tokens& in, DeclaredColumn& declared) {
  using Default = DeclaredColumn::Default;
  const std::string sign = in.accept("-") ? "-" : "";
  declared.default_kind = in.at("NULL")                           ? Default::null
                          : in.peek().is_string() && sign.empty() ? Default::string
                          : in.peek().kind == Token::Kind::number ? Default::number
                          : in.at_any({"TRUE", "FALSE"})          ? Default::number
                                                                  : Default::computed;
  declared.default_text = sign + (in.at("TRUE") ? "1" : in.at("FALSE") ? "0" : in.peek().text);
  in.skip();
  for (; !at_attribute(in); in.skip()) declared.default_kind = Default::computed;
}

// From after REFERENCES or FOREIGN KEY. Returns what Table::unlogged_changes says of it.
std::string read_references(Tokens& in, std::string_view name) {
  std::string unlogged;
  while (!in.at_item_end() && !in.at_any({"FIRST", "AFTER"})) {
    const std::string_view event = in.at("ON DELETE") ? "ON DELETE" : "ON UPDATE";
    if (!in.accept(event)) {
      in.skip();
      continue;
    }
    for (const std::string_view action : {"CASCADE", "SET NULL", "SET DEFAULT"}) {
      if (in.accept(action))
        unlogged = fmt::format("has the foreign key {} with {} {}", backquote(name), event, action);
    }
  }
  return unlogged;
}

// Knows those that change no value, so that one which might is never passed over.
bool accept_harmless_attribute(Tokens& in) {
  if (in.accept_any({"COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "CHECK"})) {
    in.skip();
    return true;
  }
  if (in.accept("ON UPDATE")) {
    while (!at_attribute(in) && !in.at("DEFAULT")) in.skip();
    return true;
  }
  return in.accept_any({"SIGNED", "BINARY", "VISIBLE", "INVISIBLE", "VIRTUAL", "STORED", "PERSISTENT"});
}

void read_attribute(Tokens& in, DeclaredColumn& declared) {
  Column& column = declared.column;
  if (const std::optional<std::string> charset = accept_charset(in)) {
    if (has_charset(column.type.kind) && column.type.charset.empty()) column.type.charset = *charset;
  } else if (in.accept_any({"UNSIGNED", "ZEROFILL"})) {
    column.type.is_unsigned = true;
  } else if (in.at_any({"NULL", "NOT NULL"})) {
    column.is_nullable = !in.accept("NOT");
    declared.states_nullability = in.accept("NULL");
  } else if (in.accept("DEFAULT")) {
    read_default(in, declared);
  } else if (in.accept("AUTO_INCREMENT")) {
    column.is_auto_increment = true;
  } else if (in.accept_any({"GENERATED ALWAYS AS", "AS"})) {
    column.is_generated = true;
    in.skip();
  } else if (in.accept_any({"PRIMARY KEY", "KEY"})) {
    declared.is_primary_key = true;
  } else if (in.accept_any({"UNIQUE KEY", "UNIQUE"})) {
    declared.is_unique = true;
  } else if (in.accept("REFERENCES")) {
    declared.unlogged_changes = read_references(in, column.name);
  } else if (in.accept("COMPRESSED")) {
    declared.unlogged_changes = "has the compressed column " + backquote(column.name);
  } else if (in.accept("FIRST")) {
    declared.is_first = true;
  } else if (in.accept("AFTER")) {
    declared.after = in.name();
  } else if (!accept_harmless_attribute(in)) {
    declared.has_unknown_attributes = true;
    in.skip();
  }
}

void read_key(Tokens& in, Constraint& key) {
  for (; !in.accept("("); in.skip()) {
    if (key.kind == Constraint::Kind::unique && !in.at_any({"USING", "BTREE", "HASH"})) key.name = in.peek().text;
  }
  do {
    key.columns.push_back(in.peek().is_name() ? in.name() : "");
    in.skip_item();
  } while (in.accept(","));
  in.expect(")");
  for (; !in.at_item_end(); in.skip()) key.is_hash |= in.at("USING HASH");
}

}  // namespace

DeclaredColumn read_column(Tokens& in) {
  DeclaredColumn declared;
  declared.column.name = in.name();
  declared.column.type = read_type(in, declared.column.name);
  while (!in.at_item_end()) read_attribute(in, declared);
  return declared;
}

void inherit_charset(ColumnType& type, const std::string& table_charset) {
  if (has_charset(type.kind) && type.charset.empty()) type.charset = table_charset;
}

bool at_constraint(const Tokens& in) {
  return in.at_any({"CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "VECTOR KEY",
                    "VECTOR INDEX", "FOREIGN", "CHECK", "PERIOD FOR"});
}

Constraint read_constraint(Tokens& in) {
  Constraint constraint;
  if (in.accept("CONSTRAINT")) {
    in.accept("IF NOT EXISTS");
    if (!at_constraint(in)) constraint.name = in.name();
  }
  if (in.accept("PRIMARY KEY")) {
    constraint = {.kind = Constraint::Kind::primary_key, .name = "PRIMARY"};
    read_key(in, constraint);
  } else if (in.accept_any({"UNIQUE KEY", "UNIQUE INDEX", "UNIQUE"})) {
    constraint.kind = Constraint::Kind::unique;
    read_key(in, constraint);
  } else if (in.accept("FOREIGN KEY")) {
    constraint.unlogged_changes = read_references(in, constraint.name);
  }
  in.skip_item();
  return constraint;
}

std::optional<std::string> accept_charset(Tokens& in) {
  if (!in.accept_any({"CHARACTER SET", "CHAR SET", "CHARSET", "COLLATE"})) return std::nullopt;
  in.accept("=");
  const std::string name = to_lower(in.peek().is_string() ? in.string() : in.name());
  const std::string charset = name.substr(0, name.find('_'));
  return charset == "utf8" ? "utf8mb3" : charset;
}

}  // namespace varve::mysql
