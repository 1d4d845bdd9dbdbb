// migrate/dump/row_parser.h: the rows of a dump's SQL or CSV file, as fields without quotes and escapes.
//
// It holds a megabyte of the input, or its longest row. A file that stops inside a row or a statement is refused, as is
// one whose last line has no end. Not thread-safe.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/io/stream.h"
#include "core/memory/buffer.h"
#include "migrate/dump/dialect.h"
#include "migrate/mysql/connection.h"

namespace varve::dump {

// What a file has said about the rows that follow. Each part is empty until it has.
struct Preamble {
  std::vector<std::string> columns;
  std::string charset;
  std::string time_zone;
  uint64_t revision = 0;  // Grows when `columns` changes.
};

class RowParser {
 public:
  virtual ~RowParser() = default;

  // It lasts until the next call. Nothing at the end. Throws CANNOT_PARSE_TEXT.
  std::optional<mysql::Row> next();

  const Preamble& preamble() const { return preamble_; }
  uint64_t bytes_taken() const { return bytes_before_ + (at_ - text_.data()); }

 protected:
  enum class Step { row, no_row, needs_more };

  RowParser(InputStream& input, Dialect dialect);

  // Reads one row into fields_, or something else that is whole. After needs_more it is called again at the same place.
  virtual Step step() = 0;
  virtual bool may_end() const = 0;  // With rest() unread.

  std::string_view rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }
  bool accept(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  // A text or std::nullopt. The field is built in its place: copying one that was just built stalls the processor.
  void add_field(auto field) {
    if (fields_.size() == kMostFields) fail("no more fields");
    fields_.emplace_back(field);
  }

  [[noreturn]] void fail(std::string_view expected) const;

  // From the opening quote. Nothing if it needs more.
  std::optional<std::string_view> read_quoted();
  static char unescaped(char escaped);

  Dialect dialect_;
  Preamble preamble_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  char* decoded_end_ = nullptr;  // Where the next field goes that is not as the file spells it. It always has room.
  std::vector<mysql::Field> fields_;

 private:
  static constexpr size_t kMostFields = 4096;

  bool read_more();

  InputStream& input_;
  Buffer text_;
  Buffer decoded_;
  uint64_t bytes_before_ = 0;
};

// `input` must outlive the parser.
std::unique_ptr<RowParser> make_sql_parser(InputStream& input, const Dialect& dialect);
std::unique_ptr<RowParser> make_csv_parser(InputStream& input, const Dialect& dialect);

}  // namespace varve::dump
