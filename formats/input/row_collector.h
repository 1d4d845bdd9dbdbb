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

  const Type& type() const { return parser.type(); }
};
using TargetColumns = std::vector<TargetColumn>;

class RowCollector {
 public:
  RowCollector(const TargetColumns& columns, const Settings& settings, const Buffer& block, size_t expected_rows);

  // For text that is not in the block as it stands. It lives as long as the rows.
  Arena& arena() { return *arena_; }

  // `text` is in the raw style and lies in the block or in arena(); a String is not copied.
  void add_text(size_t column, std::string_view text) {
    Slot& slot = slots_[column];
    if (slot.is_string) return slot.values.append(StringRef(text));
    check(column, text, slot.parser->parse(text, slot.values));
  }

  void add_null(size_t column);
  void omit(size_t column);

  // For a format that calls the column's parser itself.
  VectorBuilder& values(size_t column) { return slots_[column].values; }
  void check(size_t column, std::string_view text, ParseStatus status) {
    if (status != ParseStatus::ok) fail(column, slots_[column].parser->error(text, status));
  }

  // Throws `error`, and remembers which column it was about.
  [[noreturn]] void fail(size_t column, const Error& error);

  // `position` is where in the block the row starts.
  void begin_row(const char* position) { row_position_ = position; }
  void end_row() { ++rows_; }

  size_t rows() const { return rows_; }
  const char* row_position() const { return row_position_; }
  const TargetColumn* failed_column() const { return failed_column_; }

  InputChunk finish();

 private:
  struct Slot {
    bool is_string;
    const TextParser* parser;
    VectorBuilder values;
    std::vector<uint32_t> omitted_rows;
  };

  const TargetColumns& columns_;
  const Settings& settings_;
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
  std::vector<Slot> slots_;
  size_t rows_ = 0;
  const char* row_position_;
  const TargetColumn* failed_column_ = nullptr;
};

}  // namespace varve
