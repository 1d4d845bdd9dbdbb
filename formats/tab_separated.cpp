// TabSeparated: tabs between fields, and backslash escapes inside them. TabSeparatedRaw has no escapes.
#include "formats/tab_separated.h"

#include <cstring>

#include "config/settings.h"
#include "core/error.h"
#include "core/text/byte_scanner.h"
#include "core/text/escape.h"
#include "formats/inference/columns.h"
#include "formats/input/delimited_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

template <bool kHasEscapes>
class TabSplitter final : public RowSplitter {
 public:
  TabSplitter(const Dialect& dialect, std::string_view text, Arena& arena)
      : RowSplitter(text, arena),
        scanner_(text, {'\t', dialect.line_end, kHasEscapes ? '\\' : '\t'}),
        null_text_(dialect.null_text),
        null_has_escape_(kHasEscapes && null_text_.find('\\') != std::string_view::npos) {}

  [[gnu::flatten]] void split(Fields& fields) override {
    fields.clear();
    for (const char* start = position_;;) {
      const char* stop = scanner_.next();
      const bool is_escaped = kHasEscapes && stop != end_ && *stop == '\\';
      if (is_escaped) stop = skip_escapes(stop);
      const bool ends_row = stop == end_ || *stop != '\t';
      std::string_view text(start, stop);
      if (ends_row && text.ends_with('\r')) text.remove_suffix(1);
      if (fields.size() < kMaxFields) describe(text, is_escaped, fields.emplace_back());
      if (ends_row) {
        position_ = stop + (stop != end_);
        return;
      }
      start = stop + 1;
    }
  }

 private:
  // From a backslash to the end of its field. An escaped tab or line end is part of the value.
  const char* skip_escapes(const char* stop) {
    for (; stop != end_ && *stop == '\\'; stop = scanner_.next()) {
      if (stop + 1 == end_) {
        throw Error(ErrorCode::CANNOT_PARSE_ESCAPE_SEQUENCE,
                    "The data ends with a backslash. Check that the file is complete, and write a backslash as \\\\");
      }
      scanner_.seek(stop + 2);
    }
    return stop;
  }

  void describe(std::string_view text, bool is_escaped, Field& field) {
    field.text = is_escaped ? unescape(text) : text;
    if (is_escaped) field.escaped = text;
    field.kind = text.empty() ? Field::Kind::blank : Field::Kind::value;
    if (is_escaped == null_has_escape_ && text == null_text_) field.kind = Field::Kind::null;
  }

  [[gnu::noinline]] std::string_view unescape(std::string_view text) {
    unescaped_.clear();
    append_unescaped(text, unescaped_);
    return keep(unescaped_);
  }

  ByteScanner<3> scanner_;
  const std::string_view null_text_;
  const bool null_has_escape_;  // Then a field without escapes needs no comparison.
  std::string unescaped_;
};

template <bool kHasEscapes>
size_t whole_rows_size(const Dialect& dialect, std::string_view text) {
  while (const void* found = memrchr(text.data(), dialect.line_end, text.size())) {
    text = {text.begin(), static_cast<const char*>(found)};
    const size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
    if (!kHasEscapes || backslashes % 2 == 0) return text.size() + 1;
  }
  return 0;
}

template <bool kHasEscapes>
Dialect make_dialect(const Settings& settings) {
  return {
      .null_text = settings.format_tsv_null_representation,
      .make_splitter = [](const Dialect& dialect, std::string_view text, Arena& arena) -> std::unique_ptr<RowSplitter> {
        return std::make_unique<TabSplitter<kHasEscapes>>(dialect, text, arena);
      },
      .whole_rows_size = whole_rows_size<kHasEscapes>,
      .blank_is_string = true,
      .allows_any_width = settings.input_format_tsv_allow_variable_number_of_columns,
      .lines_to_skip = settings.input_format_tsv_skip_first_lines,
      .skip_setting = "input_format_tsv_skip_first_lines",
      .null_setting = "format_tsv_null_representation",
      .detects_header = settings.input_format_tsv_detect_header};
}

template <bool kHasEscapes>
Format make_format(HeaderRows header_rows) {
  const auto make_writer = [=](const WriteRequest& request) {
    const TextStyle style = kHasEscapes ? TextStyle::escaped : TextStyle::raw;
    const LineSyntax syntax{.options = output_options(style, request.settings),
                            .separator = "\t",
                            .closing = request.settings.output_format_tsv_crlf_end_of_line ? "\r\n" : "\n"};
    return make_line_writer(request, syntax, header_rows);
  };
  const auto make_reader = [=](const ReadRequest& request) {
    return make_delimited_reader(request, make_dialect<kHasEscapes>(request.settings), header_rows);
  };
  const auto infer_columns = [=](std::string_view text, const Settings& settings) {
    return infer_delimited_columns(text, make_dialect<kHasEscapes>(settings), header_rows, settings);
  };
  return {kHasEscapes ? "TabSeparated" : "TabSeparatedRaw", "text/tab-separated-values; charset=UTF-8", make_writer,
          make_reader, infer_columns};
}

}  // namespace

Dialect tab_separated_dialect(const Settings& settings) { return make_dialect<true>(settings); }

void register_tab_separated(FormatRegistry& registry) {
  registry.add_with_headers(make_format<true>, {"TSV"});
  registry.add_with_headers(make_format<false>, {"TSVRaw", "Raw"});
}

}  // namespace varve
