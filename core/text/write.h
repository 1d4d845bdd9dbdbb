// core/text/write.h: values of every type as text, spelled as ClickHouse spells them.
#pragma once

#include <string>
#include <string_view>

#include "core/vector/vector.h"

namespace varve {

enum class TextStyle : uint8_t {
  raw,      // As toString() gives it. Values inside arrays, tuples and maps are quoted.
  escaped,  // A field of TabSeparated.
  quoted,   // A SQL literal, and a field of Values.
  csv,
  json,
};

struct WriteOptions {
  enum class TimeSpelling : uint8_t { simple, iso, unix_timestamp };

  TextStyle style = TextStyle::raw;
  std::string null_text = "\\N";  // Of a whole field that is raw, escaped or CSV.
  char csv_delimiter = ',';       // Between the fields of a tuple.
  TimeSpelling time_spelling = TimeSpelling::simple;
  bool decimal_trailing_zeros = false;
  bool json_quote_64bit_integers = false;
  bool json_quote_denormals = false;  // Otherwise NaN and the infinities are null.
  bool json_escape_slashes = true;
};

// Appends one row of a vector of any form.
void write_text(const Vector& values, size_t row, const WriteOptions& options, std::string& out);

// Appends `text` as a String value.
void write_string(std::string_view text, const WriteOptions& options, std::string& out);

// A flat String vector with the text of every row. It is Nullable, and keeps the NULLs, if `values` is.
Vector to_text(const Vector& values, const WriteOptions& options = {});

// 2020-08-07 and '2020-08-07' for a Date.
std::string to_text(const Type& type, const Value& value);
std::string to_sql_literal(const Type& type, const Value& value);

}  // namespace varve
