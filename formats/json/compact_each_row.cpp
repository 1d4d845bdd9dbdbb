// JSONCompactEachRow and JSONCompactStringsEachRow: a JSON array for each row.
#include <algorithm>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/inference/columns.h"
#include "formats/input/delimited_reader.h"
#include "formats/json/scan.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

using json::find_value_end;

constexpr size_t kNotFound = std::string_view::npos;

std::string_view without_separators(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n,;"), text.size()));
}

class ArraySplitter final : public RowSplitter {
 public:
  ArraySplitter(const Dialect& dialect, std::string_view text, Arena& arena)
      : RowSplitter(without_separators(text), arena), null_string_(dialect.null_text) {}

  void split(Fields& fields) override {
    fields.clear();
    const std::string_view row(position_, end_);
    std::string_view rest = row;
    if (rest[0] != '[') refuse(row);
    do {
      rest.remove_prefix(1);
      const size_t end = find_value_end(rest);
      if (end == kNotFound || rest[end] == '}') refuse(row);
      if (fields.size() < kMaxFields) fields.push_back(describe(trim(rest.substr(0, end)), row));
      rest.remove_prefix(end);
    } while (rest[0] == ',');
    position_ = without_separators(rest.substr(1)).begin();
  }

 private:
  [[noreturn]] static void refuse(std::string_view row) {
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                R"(Expected a whole JSON array, but found {}. Write each row as [1, "text"])", quote_excerpt(row));
  }

  Field describe(std::string_view text, std::string_view row) {
    if (text.empty()) refuse(row);
    if (text[0] != '"') return {text, text == "null" ? Field::Kind::null : Field::Kind::json};
    if (quoted_size(text) != text.size()) refuse(row);
    text = text.substr(1, text.size() - 2);
    if (!text.empty() && text == null_string_) return {text, Field::Kind::null};
    if (text.find('\\') == kNotFound) return {text};
    unescaped_.clear();
    if (!append_json_unescaped(text, unescaped_)) refuse(row);
    return {keep(unescaped_)};
  }

  const std::string_view null_string_;
  std::string unescaped_;
};

// Stops at anything but an array, and leaves that to the splitter if it comes first.
size_t whole_rows_size(const Dialect&, std::string_view text) {
  for (std::string_view rest = text;;) {
    rest = without_separators(rest);
    const size_t whole = text.size() - rest.size();
    if (!rest.starts_with('[')) return whole > 0 ? whole : text.size();
    do {
      const size_t end = find_value_end(rest.substr(1));
      if (end == kNotFound) return whole;
      rest.remove_prefix(end + 1);
    } while (rest[0] == ',');
    rest.remove_prefix(1);
  }
}

Dialect make_dialect(bool as_strings) {
  return {
      .delimiter = ',',
      .null_text = std::string(as_strings ? json::kNullString : ""),
      .make_splitter = [](const Dialect& dialect, std::string_view text, Arena& arena) -> std::unique_ptr<RowSplitter> {
        return std::make_unique<ArraySplitter>(dialect, text, arena);
      },
      .whole_rows_size = whole_rows_size,
      .holds_json = true,
      .skip_setting = "an editor",
      .detects_header = false};
}

Format make_format(HeaderRows header_rows, bool as_strings) {
  const auto make_writer = [=](const WriteRequest& request) {
    const LineSyntax syntax{.options = output_options(TextStyle::json, request.settings),
                            .separator = ", ",
                            .opening = "[",
                            .closing = "]\n",
                            .writes_totals = false,
                            .as_strings = as_strings};
    return make_line_writer(request, syntax, header_rows);
  };
  const auto make_reader = [=](const ReadRequest& request) {
    return make_delimited_reader(request, make_dialect(as_strings), header_rows);
  };
  const auto infer_columns = [=](std::string_view text, const Settings& settings) {
    return infer_delimited_columns(text, make_dialect(as_strings), header_rows, settings);
  };
  return {as_strings ? "JSONCompactStringsEachRow" : "JSONCompactEachRow", kPlainText, make_writer, make_reader,
          infer_columns};
}

}  // namespace

void register_json_compact_each_row(FormatRegistry& registry) {
  for (const bool as_strings : {false, true}) {
    registry.add_with_headers([=](HeaderRows header_rows) { return make_format(header_rows, as_strings); });
  }
}

}  // namespace varve
