// formats/output/row_writer.h: the base of the text formats that write one row after another.
#pragma once

#include <string>

#include "core/text/write.h"
#include "formats/format.h"
#include "formats/header_rows.h"

namespace varve {

class RowWriter : public FormatWriter {
 public:
  void write(const Chunk& chunk) final;
  void finish(const ResultSummary& summary) final;

 protected:
  // With `as_strings`, each value is written as a String that holds its text.
  RowWriter(const WriteRequest& request, WriteOptions options, bool as_strings = false);

  // These append to `out_`, which is sent on as it fills and after each chunk.
  virtual void write_prefix() {}
  virtual void write_row(const Chunk& chunk, size_t row) = 0;
  virtual void write_suffix(const ResultSummary& /*summary*/) {}

  void write_value(const Vector& values, size_t row, std::string& out) {
    as_strings_ ? write_as_string(values, row, out) : write_text(values, row, options_, out);
  }

  // A row's values, with `separator` between them.
  void write_values(const Chunk& chunk, size_t row, std::string_view separator);

  void send();

  size_t rows_written() const { return rows_written_; }

  const Columns columns_;
  const Settings& settings_;
  const WriteOptions options_;
  std::string out_;

 private:
  void write_as_string(const Vector& values, size_t row, std::string& out);
  void start();

  const bool as_strings_;
  WriteOptions text_options_;
  std::string text_;
  OutputStream& output_;
  bool started_ = false;
  size_t rows_written_ = 0;
};

// What the settings ask for in `style`.
WriteOptions output_options(TextStyle style, const Settings& settings);

// A format that writes a line for each row.
struct LineSyntax {
  WriteOptions options;
  std::string separator;
  std::string opening;
  std::string closing = "\n";
  bool writes_totals = true;  // After an empty line.
  bool as_strings = false;
};
std::unique_ptr<FormatWriter> make_line_writer(const WriteRequest& request, LineSyntax syntax, HeaderRows header_rows);

}  // namespace varve
