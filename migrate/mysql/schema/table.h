// migrate/mysql/schema/table.h: a MySQL table, as far as its rows need it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varve::mysql {

enum class Kind : uint8_t {
  integer,
  float32,
  float64,
  decimal,
  bit,
  year,
  date,
  time,
  datetime,
  timestamp,
  fixed_text,  // CHAR, and BINARY if the character set is binary.
  text,        // VARCHAR and TEXT; VARBINARY, BLOB, VECTOR and the spatial types if it is binary.
  enumeration,
  set,
  json,
  uuid,
  inet4,
  inet6,
};

struct ColumnType {
  Kind kind = Kind::integer;
  uint64_t length = 0;  // Bytes of an integer, digits of a number, bits of a BIT, or the characters that a text holds.
  unsigned scale = 0;   // Digits after the point, also of seconds.
  bool is_unsigned = false;
  bool counts_bytes = false;         // The length is that of a TEXT or a BLOB.
  std::string charset;               // Of texts, ENUM and SET. In lower case.
  std::vector<std::string> members;  // In UTF-8.

  bool is_binary() const { return charset == "binary"; }
  bool operator==(const ColumnType&) const = default;
};

struct Column {
  std::string name;
  ColumnType type;
  bool is_nullable = true;
  bool is_generated = false;  // Dumps leave it out.
  bool is_auto_increment = false;
};

struct Table {
  std::string name;
  std::vector<Column> columns;
  std::string charset;  // For columns that name none.

  // The primary key, or else the first unique key whose columns are NOT NULL, as positions in `columns`. May be empty.
  std::vector<size_t> key;
  std::string key_name;

  bool has_hash_keys = false;  // For each of which MariaDB's binlog has a hidden column after the others.

  // Empty, or what changes the table's rows without a trace in the binlog, as the rest of "The table ...".
  std::string unlogged_changes;

  std::optional<size_t> find_column(std::string_view name) const;  // In any letter case.
  bool is_in_key(size_t column) const;
};

// Reads what SHOW CREATE TABLE or a dump's schema file has, passing over statements before the CREATE TABLE. Throws
// MYSQL_SYNTAX_ERROR, or NOT_IMPLEMENTED for a type that it does not know.
Table parse_create_table(std::string_view sql);

// As a dump has it. It has no key if that needs such a column.
Table without_generated_columns(const Table& table);

}  // namespace varve::mysql
