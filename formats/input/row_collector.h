// formats/input/row_collector.h: gathers the rows of one block of input into columns.
//
// A format gives each column of a row one value, or omits it, and then ends the row.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/text/parse.h"
#include "formats/format.h"

namespace varve {

// A column of a ReadRequest, ready for parsing.
struct TargetColumn {
  std::string name;
  TextParser parser;
  bool has_default = false;
  bool is_unused = false;  // A format may leave it out of a row, or give it anything.

  const Type& type() const { return parser.type(); }
};
using TargetColumns = std::vector<TargetColumn>;

TargetColumns make_target_columns(const ReadRequest& request, TextRules rules);

// What a reader gives for an unused column.
Vector unused_vector(size_t rows);

// For a NULL in a column of `type`, with input_format_null_as_default off.
Error null_refused(const Type& type);

class RowCollector {
 public:
  RowCollector(const TargetColumns& columns, const Settings& settings, const Buffer& block, size_t expected_rows);

  // For text that is not in the block as it stands. It lives as long as the rows.
  Arena& arena() { return *arena_; }

  // `text` is in the raw style and lies in the block or in arena(); a String is not copied.
  void add_text(size_t column, std::string_view text) {
    Slot& slot = slots_[column];
    if (slot.reading == Reading::as_it_is) return slot.values.append(StringRef(text));
    if (slot.reading == Reading::parsed) return check(column, text, slot.parser->parse(text, slot.values));
    if (slot.reading == Reading::with_comma) add_with_decimal_comma(column, text);
  }

  void add_null(size_t column);
  void omit(size_t column);

  // For a format that calls the column's parser itself.
  VectorBuilder& values(size_t column) { return slots_[column].values; }
  void check(size_t column, std::string_view text, ParseStatus status) {
    if (status != ParseStatus::ok) refuse_text(column, text, status);
  }

  // For a format that has a setting for how NULL is spelt. The error about a value such as NA then names it.
  void set_null_setting(std::string_view name) { null_setting_ = name; }

  // Throws `error`, and remembers which column it was about.
  [[noreturn]] void fail(size_t column, const Error& error);

  // `position` is where in the block the row starts.
  void begin_row(const char* position) { row_position_ = position; }
  void end_row() { ++rows_; }

  // Says where the next row starts, which lets a reader go on after an error in this one.
  void mark_row_end(const char* position) { row_end_ = position; }

  bool is_block_utf8();

  size_t rows() const { return rows_; }
  const char* row_position() const { return row_position_; }
  const char* row_end() const { return row_end_ > row_position_ ? row_end_ : nullptr; }  // Null if it is not marked.
  const TargetColumn* failed_column() const { return failed_column_; }

  InputChunk finish();
  void discard_rows();  // Makes it fit for use after an error.

 private:
  enum class Reading : uint8_t { as_it_is, parsed, with_comma, skipped };

  struct Slot {
    Reading reading;
    const TextParser* parser;
    VectorBuilder values;
    std::vector<uint32_t> omitted_rows;
  };

  Reading reading_of(const TargetColumn& column) const;
  void make_slots(size_t expected_rows);
  void add_with_decimal_comma(size_t column, std::string_view text);
  [[noreturn]] void refuse_text(size_t column, std::string_view text, ParseStatus status);

  const TargetColumns& columns_;
  const Settings& settings_;
  const Buffer block_;
  std::optional<bool> is_block_utf8_;
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
  std::vector<Slot> slots_;
  size_t rows_ = 0;
  const char* row_position_;
  const char* row_end_;
  const TargetColumn* failed_column_ = nullptr;
  std::string_view null_setting_;
};

}  // namespace varve
