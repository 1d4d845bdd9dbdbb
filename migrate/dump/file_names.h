// migrate/dump/file_names.h: the names of the files in a folder of Dumpling or mydumper. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve::dump {

inline constexpr std::string_view kMetadataName = "metadata";
inline constexpr std::string_view kDatabaseSuffix = "-schema-create.sql";
inline constexpr std::string_view kSchemaSuffix = "-schema.sql";

// The name of a database or a table as a part of a file's name, and back.
std::string escape_name(std::string_view name);
std::string unescape_name(std::string_view text);

enum class FileKind { metadata, database, schema, view, other_definition, sql, csv, parquet };

struct FileName {
  FileKind kind = FileKind::metadata;
  std::string stem;  // "shop.orders" of a schema, and "shop.orders.00001" of data.

  bool holds_rows() const { return kind >= FileKind::sql; }
};

// Nothing for a name that no dump has.
std::optional<FileName> parse_file_name(std::string_view name);

}  // namespace varve::dump
