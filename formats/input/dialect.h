// formats/input/dialect.h: how the text of a format such as CSV divides into rows and fields.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/memory/arena.h"

namespace varve {

struct Field {
  enum class Kind : uint8_t {
    value,
    blank,    // Nothing is written there, not even quotes.
    missing,  // The row ends before it.
    null,
    json,  // A JSON value that is not a string.
  };

  std::string_view text;  // Without quotes and escapes.
  Kind kind = Kind::value;
  bool is_quoted = false;
  std::string_view escaped;  // As it was written, if that has backslash escapes.

  bool is_blank() const { return kind == Kind::blank; }
};
using Fields = std::vector<Field>;

class RowSplitter {
 public:
  static constexpr size_t kMaxFields = 100'000;

  virtual ~RowSplitter() = default;

  // Replaces `fields` with those of the row at position(), or with its first kMaxFields. Requires one.
  virtual void split(Fields& fields) = 0;

  const char* position() const { return position_; }
  bool at_end() const { return position_ == end_; }

 protected:
  RowSplitter(std::string_view text, Arena& arena)
      : position_(text.data()), end_(text.data() + text.size()), arena_(arena) {}

  std::string_view keep(std::string_view text) {
    char* copy = arena_.allocate(text.size());
    return {copy, text.copy(copy, text.size())};
  }

  const char* position_;
  const char* end_;

 private:
  Arena& arena_;
};

struct Dialect {
  char delimiter = '\t';
  char line_end = '\n';  // A carriage return before it is dropped.
  std::string null_text;

  // The text has a Buffer's padding. Fields point into it, or into the arena if they had escapes.
  std::unique_ptr<RowSplitter> (*make_splitter)(const Dialect& dialect, std::string_view text, Arena& arena);
  size_t (*whole_rows_size)(const Dialect& dialect, std::string_view text);

  std::string other_delimiters;  // To try when the rows do not suit `delimiter`.
  bool blank_is_string = false;  // For a String column, a blank field is '' and not the column's default.
  bool requires_utf8 = false;
  bool spreads_tuples = false;  // Each field of a tuple is a field of the row.
  bool holds_json = false;
  bool allows_any_width = false;  // Missing fields take their defaults, and extra ones are skipped.

  uint64_t lines_to_skip = 0;
  std::string_view skip_setting;  // Its name, for errors.
  std::string_view null_setting;  // That of null_text, if there is one.
  bool detects_header = true;
};

}  // namespace varve
