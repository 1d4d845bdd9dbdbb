// formats/json/readers.h: the input half of the JSON formats. Each function gives a format that has no name yet.
#pragma once

#include "formats/format.h"

namespace varve::json {

// The variants of a format: an object or an array for each row, and values as themselves or all as strings.
struct RowStyle {
  bool is_compact = false;
  bool as_strings = false;

  std::string infix() const { return std::string(is_compact ? "Compact" : "") + (as_strings ? "Strings" : ""); }
};

inline constexpr RowStyle kRowStyles[] = {{false, false}, {false, true}, {true, false}, {true, true}};

// Objects one after another. Commas may separate them, and an array may enclose them.
Format object_input(bool as_strings);

// The same, with each object's text as the value of one String column.
Format object_text_input();

// These turn their input into one of the formats that have a line for each row, and so run on all cores too.
Format document_input(RowStyle style);  // {"meta": [...], "data": [rows]}, or else the rows alone.
Format keyed_input();                   // {"any name": {row}, ...}
Format columns_input();                 // {"column": [values], ...}, [[values], ...], or a document with the first.

}  // namespace varve::json
