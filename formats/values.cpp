// Values: rows as in INSERT ... VALUES. Literals are parsed directly; anything else is evaluated as SQL.
#include "config/settings.h"
#include "core/text/ascii.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "expr/binder.h"
#include "formats/inference/columns.h"
#include "formats/input/text_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Of the comment that `text` starts with: 0 if there is none, and all the text if it does not end.
size_t comment_size(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return 0;
}

// Drops spaces and comments, and `separators` among them.
void skip_filler(std::string_view& text, std::string_view separators = {}) {
  while (!text.empty()) {
    const size_t size = ascii::is_space(text[0]) || separators.find(text[0]) != kNotFound ? 1 : comment_size(text);
    if (size == 0) return;
    text.remove_prefix(size);
  }
}

// The first comma or closing bracket that is outside all brackets, quotes and comments of `text`.
size_t find_value_end(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '\'':
      case '"':
      case '`': i += std::min(quoted_size(text.substr(i)), text.size() - i) - 1; break;
      case '-':
      case '/': i += std::max<size_t>(comment_size(text.substr(i)), 1) - 1; break;
      case '(':
      case '[':
      case '{': ++depth; break;
      case ')':
      case ']':
      case '}':
        if (depth-- == 0) return i;
        break;
      case ',':
        if (depth == 0) return i;
        break;
      default: break;
    }
  }
  return kNotFound;
}

// Of the row that `text` starts with.
size_t row_size(std::string_view text) {
  size_t size = 0;
  do {
    const size_t end = find_value_end(text.substr(size + 1));
    if (end == kNotFound) return kNotFound;
    size += end + 1;
  } while (text[size] == ',');
  return size + 1;
}

TextRules literal_rules(const Settings& settings) {
  TextRules rules = input_rules(settings);
  rules.cut_time_from_date = true;  // As now() would be.
  return rules;
}

class ValuesReader final : public TextReader {
 public:
  explicit ValuesReader(const ReadRequest& request)
      : TextReader(request, literal_rules(request.settings)),
        functions_(request.functions),
        syntax_options_{.max_query_size = request.settings.max_query_size, .parameters = request.parameters} {}

 private:
  // Stops at anything but a row, and leaves that to parse_rows() if it comes first.
  size_t whole_rows_size(std::string_view text) const override {
    size_t size = 0;
    for (std::string_view rest = text;; size = text.size() - rest.size()) {
      skip_filler(rest, ",;");
      if (rest.size() < 2) return size;
      if (rest[0] != '(') return size > 0 ? size : text.size();
      const size_t row = row_size(rest);
      if (row == kNotFound) return size;
      rest.remove_prefix(row);
    }
  }

  void parse_rows(std::string_view text, RowCollector& rows) const override {
    for (skip_filler(text, ",;"); !text.empty(); skip_filler(text, ",;")) {
      rows.begin_row(text.begin());
      if (text[0] != '(') {
        throw Error(
            ErrorCode::SYNTAX_ERROR,
            "Expected '(' to open a row, but found {}. Write rows as (1, 'a'), (2, 'b'), and send one statement "
            "at a time",
            quote_excerpt(text));
      }
      const std::string_view start = text;
      try {
        parse_row(text, rows);
      } catch (const Error&) {
        if (const size_t size = row_size(start); size != kNotFound) rows.mark_row_end(start.begin() + size);
        throw;
      }
      rows.end_row();
    }
  }

  // Removes the row from `text`.
  void parse_row(std::string_view& text, RowCollector& rows) const {
    const std::string_view start = text;
    size_t count = 0;
    do {
      text.remove_prefix(1);
      skip_filler(text);
      const size_t end = find_value_end(text);
      if (end == kNotFound || (text[end] != ',' && text[end] != ')') || (end == 0 && text[0] == ',')) {
        throw Error(ErrorCode::SYNTAX_ERROR,
                    "The row {} is not complete. Check its commas, brackets and quotes, and that the data is all there",
                    quote_excerpt(start));
      }
      if (end > 0 && count++ < columns().size()) add_value(count - 1, text.substr(0, end), rows);
      text.remove_prefix(end);
    } while (text[0] == ',');
    text.remove_prefix(1);
    if (count == columns().size()) return;
    throw Error(ErrorCode::SYNTAX_ERROR,
                "Expected {} values, but found {} in {}. Give one for each column, or list the columns to fill, as in "
                "INSERT INTO t (a, b)",
                columns().size(), count, quote_excerpt({start.begin(), text.begin()}));
  }

  void add_value(size_t column, std::string_view text, RowCollector& rows) const {
    while (ascii::is_space(text.back())) text.remove_suffix(1);
    if (ascii::is_letter(text[0])) {
      if (equals_ignoring_case(text, "null")) return rows.add_null(column);
      if (equals_ignoring_case(text, "default")) return rows.omit(column);
    }
    const TextParser& parser = columns()[column].parser;
    if (parser.type().is_nested()) {
      VectorBuilder attempt(parser.type());  // A failure spoils the builder of a nested type.
      if (parser.parse_quoted(text, attempt) != ParseStatus::ok) return add_expression(column, text, rows);
      return rows.values(column).append_row(attempt.finish(), 0);
    }
    const ParseStatus status = parser.parse_quoted(text, rows.values(column));
    if (status == ParseStatus::ok) return;
    if (text[0] == '\'' && quoted_size(text) == text.size())
      return rows.check(column, text.substr(1, text.size() - 2), status);
    if (status == ParseStatus::out_of_range) return rows.check(column, text, status);
    add_expression(column, text, rows);
  }

  void add_expression(size_t column, std::string_view text, RowCollector& rows) const try {
    const Vector value = evaluate_constant(parse_expression(text, syntax_options_), functions_)->constant();
    if (value.is_null(0)) return rows.add_null(column);
    rows.values(column).append_row(cast(value, columns()[column].type(), CastMode::checked), 0);
  } catch (const Error& error) {
    rows.fail(column, error);
  }

  const FunctionContext functions_;
  const SyntaxOptions syntax_options_;
};

class ValuesWriter final : public RowWriter {
 public:
  explicit ValuesWriter(const WriteRequest& request)
      : RowWriter(request, output_options(TextStyle::quoted, request.settings)) {}

 private:
  void write_row(const Chunk& chunk, size_t row) override {
    out_ += rows_written() == 0 ? "(" : ",(";
    write_values(chunk, row, ",");
    out_ += ')';
  }
};

}  // namespace

void register_values(FormatRegistry& registry) {
  registry.add({.name = "Values",
                .content_type = kPlainText,
                .make_writer = [](const WriteRequest& request) { return std::make_unique<ValuesWriter>(request); },
                .make_reader = [](const ReadRequest& request) { return std::make_unique<ValuesReader>(request); },
                .infer_columns = [](std::string_view text,
                                    const Settings&) { return infer_literal_columns(text, ValueSyntax::sql); }});
}

}  // namespace varve
