// Input that has a JSON object for each row.
#include <simdjson.h>

#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/inference/columns.h"
#include "formats/input/named_row.h"
#include "formats/input/text_reader.h"
#include "formats/json/readers.h"
#include "formats/json/scan.h"

namespace varve::json {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= Buffer::kPadding);

constexpr size_t kNotFound = std::string_view::npos;

void skip_separators(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,;[]"), text.size()));
}

// Reads the objects of one block. simdjson finds the keys and the values, and the columns' parsers read the values.
class ObjectParser {
 public:
  ObjectParser(const TargetColumns& columns, const ColumnNames& names, bool as_strings, RowCollector& rows)
      : columns_(columns), as_strings_(as_strings), rows_(rows), row_(columns, names) {}

  void parse(std::string_view text) try {
    ondemand::document document = parser_.iterate(text.data(), text.size(), text.size() + Buffer::kPadding);
    for (ondemand::field field : document.get_object()) {
      const std::optional<size_t> column = row_.claim(field.unescaped_key());
      if (column && !columns_[*column].is_unused) add_value(*column, field.value());
    }
    for (const size_t column : row_.finish()) rows_.omit(column);
  } catch (const simdjson::simdjson_error& error) {
    throw Error(ErrorCode::INCORRECT_DATA,
                "The object {} is not valid JSON in UTF-8 ({}). Correct it, or set input_format_encoding",
                quote_excerpt(text), error.what());
  }

 private:
  void add_value(size_t column, ondemand::value& value) {
    const TextParser& parser = columns_[column].parser;
    std::string_view text = value.raw_json_token();
    if (text.starts_with('"')) {
      text = value.get_string();
      if (as_strings_ && text == kNullString && parser.type().is_nullable()) return rows_.add_null(column);
      if (text.empty() && !parser.type().is_string() && !parser.type().is_enum()) return rows_.omit(column);
      return rows_.check(column, text, parser.parse(text, rows_.values(column)));
    }
    if (text.starts_with('{')) text = ondemand::object(value.get_object()).raw_json();
    if (text.starts_with('[')) text = ondemand::array(value.get_array()).raw_json();
    text = without_trailer(text);
    if (text == "null") return rows_.add_null(column);
    rows_.check(column, text, parser.parse_json(text, rows_.values(column)));
  }

  // Raw text runs on to the next token.
  static std::string_view without_trailer(std::string_view text) {
    while (!text.empty() && static_cast<uint8_t>(text.back()) <= ' ') text.remove_suffix(1);
    return text;
  }

  const TargetColumns& columns_;
  const bool as_strings_;
  RowCollector& rows_;
  NamedRow row_;
  ondemand::parser parser_;
};

// Divides the input into objects.
class ObjectSplitter : public TextReader {
 protected:
  explicit ObjectSplitter(const ReadRequest& request) : TextReader(request, input_rules(request.settings)) {}

  template <typename Action>
  static void for_each_object(std::string_view text, RowCollector& rows, const Action& add_row) {
    for (skip_separators(text); !text.empty(); skip_separators(text)) {
      rows.begin_row(text.begin());
      const size_t size = text.starts_with('{') ? object_size(text) : kNotFound;
      if (size == kNotFound) refuse(text, rows);
      rows.mark_row_end(text.begin() + size);
      add_row(text.substr(0, size));
      rows.end_row();
      text.remove_prefix(size);
    }
  }

 private:
  [[noreturn]] static void refuse(std::string_view text, RowCollector& rows) {
    if (text.starts_with('{')) {
      throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                  "The object {} never closes. Check its braces and quotes, and that the file is complete",
                  quote_excerpt(text));
    }
    rows.mark_row_end(text.begin() + std::min(text.find('\n'), text.size() - 1) + 1);
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                R"(Expected a JSON object, but found {}. Write each row as {{"column": value}})", quote_excerpt(text));
  }

  size_t read_preamble(std::string_view text, bool) override {
    is_in_array_ = take(text, '[');
    return 0;
  }

  // What is no object counts as a row up to the end of its line.
  size_t whole_rows_size(std::string_view text) const override {
    for (std::string_view rest = text;;) {
      const size_t whole = text.size() - rest.size();
      skip_separators(rest);
      const size_t size = rest.starts_with('{') ? object_size(rest) : rest.find('\n');
      if (size == kNotFound) return whole;
      rest.remove_prefix(size);
    }
  }

  void check_end(std::string_view text) const override {
    if (!is_in_array_ || text.substr(0, text.find_last_not_of(" \t\r\n;") + 1).ends_with(']')) return;
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                "The array of objects never closes. Check that the file is complete");
  }

  bool is_in_array_ = false;
};

class ObjectReader final : public ObjectSplitter {
 public:
  ObjectReader(const ReadRequest& request, bool as_strings)
      : ObjectSplitter(request), names_(columns(), request.settings), as_strings_(as_strings) {}

 private:
  void parse_rows(std::string_view text, RowCollector& rows) const override {
    ObjectParser parser(columns(), names_, as_strings_, rows);
    for_each_object(text, rows, [&](std::string_view object) { parser.parse(object); });
  }

  const ColumnNames names_;
  const bool as_strings_;
};

class ObjectTextReader final : public ObjectSplitter {
 public:
  explicit ObjectTextReader(const ReadRequest& request) : ObjectSplitter(request) {
    if (request.columns.size() == 1 && request.columns[0].type.id() == TypeId::string) return;
    throw Error(ErrorCode::BAD_ARGUMENTS, "JSONAsString fills one String column. Name it, as in INSERT INTO t (json)");
  }

 private:
  void parse_rows(std::string_view text, RowCollector& rows) const override {
    for_each_object(text, rows, [&](std::string_view object) { rows.add_text(0, object); });
  }
};

}  // namespace

Format object_input(bool as_strings) {
  return {
      .content_type = kLinesType,
      .make_reader = [=](const ReadRequest& request) { return std::make_unique<ObjectReader>(request, as_strings); },
      .infer_columns = [](std::string_view text,
                          const Settings&) { return infer_literal_columns(text, ValueSyntax::json); }};
}

Format object_text_input() {
  return {.content_type = kLinesType,
          .make_reader = [](const ReadRequest& request) { return std::make_unique<ObjectTextReader>(request); },
          .infer_columns = [](std::string_view, const Settings&) { return Columns{{"json", TypeId::string}}; }};
}

}  // namespace varve::json
