// core/text/parse.h: values of every type from text. A failure is a status, so trying costs no exception.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/text/text_rules.h"
#include "core/vector/builder.h"

namespace varve {

// Reads values of one type; make it once for a column. Thread-safe.
//
// Each call appends one row to `into`, which has the layout of that type. A failure appends nothing, except that it
// leaves the builder of an array, tuple or map unfit for further use.
class TextParser {
 public:
  explicit TextParser(Type type, TextRules rules = {});

  const Type& type() const { return type_; }

  // The whole of `text` is one value in the raw style of write.h. It is never NULL: that is for the caller to spot.
  ParseStatus parse(std::string_view text, VectorBuilder& into) const { return parse_(*this, text, into); }

  // The whole of `text` is one SQL literal, or one JSON value. NULL gives the default of a type that has no NULL.
  ParseStatus parse_quoted(std::string_view text, VectorBuilder& into) const;
  ParseStatus parse_json(std::string_view text, VectorBuilder& into) const;

  // The error for a `text` that gave `status`, with the value, the cause and the remedy.
  Error error(std::string_view text, ParseStatus status) const;

 private:
  friend class LiteralParser;
  using Function = ParseStatus (*)(const TextParser&, std::string_view, VectorBuilder&);
  struct Scalars;

  Type type_;
  TextRules rules_;
  Function parse_;
  const TimeZone* zone_ = nullptr;
  std::vector<const EnumMember*> members_by_name_;
  std::vector<TextParser> children_;  // For an array's or a map's elements, or a tuple's fields.
};

// One value in the raw style. Throws TextParser::error().
Value parse_value(const Type& type, std::string_view text, TextRules rules = {});

}  // namespace varve
