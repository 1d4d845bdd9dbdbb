// CSV, as in RFC 4180. Spaces around a field are dropped, and each field of a tuple is a field of the line.
#include <algorithm>
#include <cstring>

#include "config/settings.h"
#include "core/error.h"
#include "core/text/byte_scanner.h"
#include "core/text/utf8.h"
#include "formats/flat_tuples.h"
#include "formats/inference/columns.h"
#include "formats/input/delimited_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

bool is_padding(char byte, const Dialect& dialect) {
  return (byte == ' ' || byte == '\t' || byte == '\r') && byte != dialect.delimiter && byte != dialect.line_end;
}

// Where the quoted field that opens at `opening` closes, or npos.
size_t find_closing_quote(std::string_view text, size_t opening) {
  size_t quote = text.find('"', opening + 1);
  while (quote < text.size() - 1 && text[quote + 1] == '"') quote = text.find('"', quote + 2);
  return quote;
}

class CsvSplitter final : public RowSplitter {
 public:
  CsvSplitter(const Dialect& dialect, std::string_view text, Arena& arena)
      : RowSplitter(text, arena), dialect_(dialect), scanner_(text, {dialect.delimiter, dialect.line_end}) {}

  void split(Fields& fields) override {
    fields.clear();
    while (true) {
      skip_padding();
      const Field field = !at_end() && *position_ == '"' ? read_quoted() : read_bare();
      if (fields.size() < kMaxFields) fields.push_back(field);
      if (at_end() || *position_++ == dialect_.line_end) return;
    }
  }

 private:
  void skip_padding() {
    while (!at_end() && is_padding(*position_, dialect_)) ++position_;
  }

  Field read_bare() {
    std::string_view text(position_, scanner_.next());
    position_ += text.size();
    while (!text.empty() && is_padding(text.back(), dialect_)) text.remove_suffix(1);
    const bool is_null = text.size() == dialect_.null_text.size() && std::ranges::equal(text, dialect_.null_text);
    return {text, is_null ? Field::Kind::null : text.empty() ? Field::Kind::blank : Field::Kind::value};
  }

  Field read_quoted() {
    const std::string_view rest(position_, end_);
    const size_t closing = find_closing_quote(rest, 0);
    if (closing == std::string_view::npos) {
      throw Error(
          ErrorCode::CANNOT_PARSE_QUOTED_STRING,
          "The quote before {} never closes. Check that the file is complete, and double a quote inside a value",
          quote_excerpt(rest.substr(1)));
    }
    position_ += closing + 1;
    skip_padding();
    scanner_.seek(position_);
    if (scanner_.next() != position_) {
      throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                  "Text follows the closing quote in {}. Double a quote inside a value, or set format_csv_delimiter",
                  quote_excerpt(rest));
    }
    return {.text = undouble_quotes(rest.substr(1, closing - 1)), .is_quoted = true};
  }

  std::string_view undouble_quotes(std::string_view text) {
    if (text.find('"') == std::string_view::npos) return text;
    undoubled_.clear();
    for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) undoubled_ += text[i];
    return keep(undoubled_);
  }

  const Dialect& dialect_;
  ByteScanner<2> scanner_;
  std::string undoubled_;
};

// A quote inside a bare field, as in 5" pipe, opens nothing.
bool opens_field(std::string_view text, size_t quote, const Dialect& dialect) {
  while (quote > 0 && is_padding(text[quote - 1], dialect)) --quote;
  return quote == 0 || text[quote - 1] == dialect.delimiter || text[quote - 1] == dialect.line_end;
}

size_t whole_rows_size(const Dialect& dialect, std::string_view text) {
  size_t size = 0;
  ByteScanner<2> scanner(text, {'"', dialect.line_end});
  for (size_t at = 0; (at = scanner.next() - text.data()) < text.size();) {
    if (text[at] != '"') {
      size = at + 1;
    } else if (opens_field(text, at, dialect)) {
      const size_t closing = find_closing_quote(text, at);
      if (closing == std::string_view::npos) break;
      scanner.seek(text.data() + closing + 1);
    }
  }
  return size;
}

Dialect make_dialect(const Settings& settings) {
  const char delimiter = settings.format_csv_delimiter;
  if (delimiter == '"' || delimiter == '\n' || delimiter == '\r') {
    throw Error(ErrorCode::BAD_ARGUMENTS, "format_csv_delimiter cannot be a quote or a line end. Choose another");
  }
  return {
      .delimiter = delimiter,
      .null_text = settings.format_csv_null_representation,
      .make_splitter = [](const Dialect& dialect, std::string_view text, Arena& arena) -> std::unique_ptr<RowSplitter> {
        return std::make_unique<CsvSplitter>(dialect, text, arena);
      },
      .whole_rows_size = whole_rows_size,
      .other_delimiters = delimiter == ',' ? ";\t|" : "",
      .requires_utf8 = !settings.input_format_csv_allow_invalid_utf8,
      .spreads_tuples = true,
      .allows_any_width = settings.input_format_csv_allow_variable_number_of_columns,
      .lines_to_skip = settings.input_format_csv_skip_first_lines,
      .skip_setting = "input_format_csv_skip_first_lines",
      .null_setting = "format_csv_null_representation",
      .detects_header = settings.input_format_csv_detect_header};
}

Format make_format(HeaderRows header_rows) {
  const auto make_writer = [=](const WriteRequest& request) {
    const LineSyntax syntax{.options = output_options(TextStyle::csv, request.settings),
                            .separator = {request.settings.format_csv_delimiter},
                            .closing = request.settings.output_format_csv_crlf_end_of_line ? "\r\n" : "\n"};
    return make_line_writer({request.output, flatten_tuples(request.columns), request.settings}, syntax, header_rows);
  };
  const auto make_reader = [=](const ReadRequest& request) {
    return read_flat_tuples(request, [&](const ReadRequest& flat) {
      return make_delimited_reader(flat, make_dialect(flat.settings), header_rows);
    });
  };
  const auto infer_columns = [=](std::string_view text, const Settings& settings) {
    return infer_delimited_columns(text, make_dialect(settings), header_rows, settings);
  };
  const char* header = header_rows == HeaderRows::none ? "absent" : "present";
  return {"CSV", fmt::format("text/csv; charset=UTF-8; header={}", header), make_writer, make_reader, infer_columns};
}

}  // namespace

void register_csv(FormatRegistry& registry) { registry.add_with_headers(make_format); }

}  // namespace varve
