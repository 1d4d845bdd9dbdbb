// formats/inference/shape.h: what the values seen so far say about a column's type.
//
// Merging only ever widens a shape, so its type holds every value that went into it, in whatever order they came.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/types/type.h"

namespace varve {

// How many rows are looked at to find the types.
inline constexpr size_t kInferredRows = 25'000;

enum class ValueSyntax : uint8_t { sql, json };

struct Shape {
  // Among the numbers, and from date to string, each kind holds the values of those before it.
  enum class Kind : uint8_t {
    unknown,  // Only NULLs so far.
    boolean,
    integer,
    real,
    date,
    datetime,
    datetime64,
    string,
    array,
    tuple,
    map,
    object,
    mixed,  // Kinds that no type but String holds together.
  };

  Kind kind = Kind::unknown;
  bool has_negative = false;
  bool exceeds_int64 = false;
  bool needs_int128 = false;
  std::vector<Shape> children;
  std::map<std::string, size_t> child_by_name;  // Of an object.

  void merge(const Shape& other, ValueSyntax syntax);
  Shape& member(const std::string& name);  // Adds it if it is new.

  // Every scalar in it is Nullable.
  Type type(ValueSyntax syntax) const;
};

// The contents of a string: a date, a time, or else a string.
Shape shape_of_string(std::string_view text);

// A field of TabSeparated or CSV, which may also hold a number or a nested literal.
Shape shape_of_field(std::string_view text);

// Removes one literal from the start of `text`. Nothing if there is none, or if it is nested too deeply.
std::optional<Shape> take_literal_shape(std::string_view& text, ValueSyntax syntax);

}  // namespace varve
