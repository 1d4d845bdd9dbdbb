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
  RowWriter(const WriteRequest& request, WriteOptions options);

  // These append to `out_`, which is sent on as it fills and after each chunk.
  virtual void write_prefix() {}
  virtual void write_row(const Chunk& chunk, size_t row) = 0;
  virtual void write_suffix(const ResultSummary& /*summary*/) {}

  // A row's values, with `separator` between them.
  void write_values(const Chunk& chunk, size_t row, std::string_view separator);

  size_t rows_written() const { return rows_written_; }

  const Columns columns_;
  const Settings& settings_;
  const WriteOptions options_;
  std::string out_;

 private:
  void start();
  void send();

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
};
std::unique_ptr<FormatWriter> make_line_writer(const WriteRequest& request, LineSyntax syntax, HeaderRows header_rows);

}  // namespace varve
