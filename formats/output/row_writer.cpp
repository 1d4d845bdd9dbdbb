#include "formats/output/row_writer.h"

#include <utility>

#include "config/settings.h"
#include "formats/json/scan.h"

namespace varve {
namespace {

constexpr size_t kSendBytes = size_t{256} << 10;

class LineWriter final : public RowWriter {
 public:
  LineWriter(const WriteRequest& request, LineSyntax syntax, HeaderRows header_rows)
      : RowWriter(request, syntax.options, syntax.as_strings), syntax_(std::move(syntax)), header_rows_(header_rows) {}

 private:
  void write_prefix() override {
    if (header_rows_ != HeaderRows::none) write_header_row([](const Column& column) { return column.name; });
    if (header_rows_ == HeaderRows::names_and_types) {
      write_header_row([](const Column& column) { return column.type.name(); });
    }
  }

  void write_header_row(std::string (*describe)(const Column&)) {
    out_ += syntax_.opening;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (i > 0) out_ += syntax_.separator;
      write_string(describe(columns_[i]), options_, out_);
    }
    out_ += syntax_.closing;
  }

  void write_row(const Chunk& chunk, size_t row) override {
    out_ += syntax_.opening;
    write_values(chunk, row, syntax_.separator);
    out_ += syntax_.closing;
  }

  void write_suffix(const ResultSummary& summary) override {
    if (!summary.totals || !syntax_.writes_totals) return;
    out_ += '\n';
    write_row(*summary.totals, 0);
  }

  const LineSyntax syntax_;
  const HeaderRows header_rows_;
};

}  // namespace

RowWriter::RowWriter(const WriteRequest& request, WriteOptions options, bool as_strings)
    : columns_(request.columns),
      settings_(request.settings),
      options_(std::move(options)),
      as_strings_(as_strings),
      text_options_(options_),
      output_(request.output) {
  text_options_.style = TextStyle::raw;
  text_options_.null_text = json::kNullString;
}

void RowWriter::write_as_string(const Vector& values, size_t row, std::string& out) {
  text_.clear();
  write_text(values, row, text_options_, text_);
  write_string(text_, options_, out);
}

void RowWriter::write(const Chunk& chunk) {
  start();
  for (size_t row = 0; row < chunk.rows; ++row, ++rows_written_) {
    write_row(chunk, row);
    if (out_.size() >= kSendBytes) send();
  }
  send();
}

void RowWriter::finish(const ResultSummary& summary) {
  start();
  write_suffix(summary);
  send();
}

void RowWriter::write_values(const Chunk& chunk, size_t row, std::string_view separator) {
  for (size_t i = 0; i < chunk.columns.size(); ++i) {
    if (i > 0) out_ += separator;
    write_value(chunk.columns[i], row, out_);
  }
}

void RowWriter::start() {
  if (!std::exchange(started_, true)) write_prefix();
}

void RowWriter::send() {
  if (!out_.empty()) output_.write(out_);
  out_.clear();
}

WriteOptions output_options(TextStyle style, const Settings& settings) {
  using enum WriteOptions::TimeSpelling;
  const std::string& spelling = settings.date_time_output_format;
  return {.style = style,
          .null_text = style == TextStyle::csv ? settings.format_csv_null_representation
                                               : settings.format_tsv_null_representation,
          .csv_delimiter = settings.format_csv_delimiter,
          .time_spelling = spelling == "simple" ? simple : (spelling == "iso" ? iso : unix_timestamp),
          .decimal_trailing_zeros = settings.output_format_decimal_trailing_zeros,
          .json_quote_64bit_integers = settings.output_format_json_quote_64bit_integers,
          .json_quote_denormals = settings.output_format_json_quote_denormals,
          .json_escape_slashes = settings.output_format_json_escape_forward_slashes};
}

std::unique_ptr<FormatWriter> make_line_writer(const WriteRequest& request, LineSyntax syntax, HeaderRows header_rows) {
  return std::make_unique<LineWriter>(request, std::move(syntax), header_rows);
}

}  // namespace varve
