// JSONEachRow: an object for each row. On input, commas may separate the objects and an array may enclose them.
#include <simdjson.h>

#include "core/text/byte_scanner.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/inference/columns.h"
#include "formats/input/column_names.h"
#include "formats/input/text_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

namespace json = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= Buffer::kPadding);

constexpr size_t kNotFound = std::string_view::npos;

void skip_separators(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,;[]"), text.size()));
}

// Of the object that `text` starts with.
size_t object_size(std::string_view text) {
  ByteScanner<4> scanner(text, {'"', '\\', '{', '}'});
  size_t depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; (at = scanner.next() - text.data()) < text.size();) {
    if (text[at] == '\\') {
      scanner.seek(text.data() + std::min(at + 2, text.size()));
    } else if (text[at] == '"') {
      is_in_string = !is_in_string;
    } else if (!is_in_string) {
      text[at] == '{' ? ++depth : --depth;
      if (depth == 0) return at + 1;
    }
  }
  return kNotFound;
}

// Reads the objects of one block. simdjson finds the keys and the values, and the columns' parsers read the values.
class ObjectParser {
 public:
  ObjectParser(const TargetColumns& columns, const ColumnNames& names, RowCollector& rows)
      : columns_(columns), names_(names), rows_(rows) {}

  void parse(std::string_view text) {
    filled_.assign(columns_.size(), false);
    std::optional<std::string_view> unknown;
    size_t expected = 0;
    json::document document = parser_.iterate(text.data(), text.size(), text.size() + Buffer::kPadding);
    for (json::field field : document.get_object()) {
      const std::string_view key = field.unescaped_key();
      const bool is_expected = expected < columns_.size() && columns_[expected].name == key;
      const std::optional<size_t> column = is_expected ? expected : names_.find(key);
      if (!column) {
        unknown = unknown.value_or(key);
        continue;
      }
      if (filled_[*column])
        rows_.fail(*column, Error(ErrorCode::INCORRECT_DATA, "Two keys name it. Remove one of them"));
      filled_[*column] = true;
      add_value(*column, field.value());
      expected = *column + 1;
    }
    if (unknown) names_.require_skippable(*unknown, filled_);
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (!filled_[column]) rows_.omit(column);
    }
  }

 private:
  void add_value(size_t column, json::value& value) {
    const TextParser& parser = columns_[column].parser;
    std::string_view text = value.raw_json_token();
    if (text.starts_with('"')) {
      text = value.get_string();
      if (text.empty() && !parser.type().is_string() && !parser.type().is_enum()) return rows_.omit(column);
      return rows_.check(column, text, parser.parse(text, rows_.values(column)));
    }
    if (text.starts_with('{')) text = json::object(value.get_object()).raw_json();
    if (text.starts_with('[')) text = json::array(value.get_array()).raw_json();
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
  const ColumnNames& names_;
  RowCollector& rows_;
  json::parser parser_;
  std::vector<bool> filled_;
};

class JsonEachRowReader final : public TextReader {
 public:
  explicit JsonEachRowReader(const ReadRequest& request)
      : TextReader(request, input_rules(request.settings)), names_(columns(), request.settings) {}

 private:
  // Stops at anything but an object, and leaves that to parse_rows() if it comes first.
  size_t whole_rows_size(std::string_view text) const override {
    for (std::string_view rest = text;;) {
      skip_separators(rest);
      const size_t whole = text.size() - rest.size();
      if (!rest.starts_with('{')) return whole > 0 ? whole : text.size();
      const size_t size = object_size(rest);
      if (size == kNotFound) return whole;
      rest.remove_prefix(size);
    }
  }

  void parse_rows(std::string_view text, RowCollector& rows) const override {
    ObjectParser parser(columns(), names_, rows);
    for (skip_separators(text); !text.empty(); skip_separators(text)) {
      rows.begin_row(text.begin());
      if (!text.starts_with('{')) {
        throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                    R"(Expected a JSON object, but found {}. Write each row as {{"column": value}})",
                    quote_excerpt(text));
      }
      const size_t size = object_size(text);
      if (size == kNotFound) {
        throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                    "The object {} never closes. Check its braces and quotes, and that the file is complete",
                    quote_excerpt(text));
      }
      try {
        parser.parse(text.substr(0, size));
      } catch (const simdjson::simdjson_error& error) {
        throw Error(ErrorCode::INCORRECT_DATA, "The object {} is not valid JSON in UTF-8 ({}). Correct it",
                    quote_excerpt(text.substr(0, size)), error.what());
      }
      rows.end_row();
      text.remove_prefix(size);
    }
  }

  const ColumnNames names_;
};

class JsonEachRowWriter final : public RowWriter {
 public:
  explicit JsonEachRowWriter(const WriteRequest& request)
      : RowWriter(request, output_options(TextStyle::json, request.settings)) {
    for (const Column& column : columns_) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ",");
      write_string(column.name, options_, key);
      key += ':';
    }
  }

 private:
  void write_row(const Chunk& chunk, size_t row) override {
    out_ += '{';
    for (size_t i = 0; i < keys_.size(); ++i) {
      out_ += keys_[i];
      write_text(chunk.columns[i], row, options_, out_);
    }
    out_ += "}\n";
  }

  std::vector<std::string> keys_;
};

}  // namespace

void register_json_each_row(FormatRegistry& registry) {
  registry.add({.name = "JSONEachRow",
                .content_type = "application/x-ndjson; charset=UTF-8",
                .make_writer = [](const WriteRequest& request) { return std::make_unique<JsonEachRowWriter>(request); },
                .make_reader = [](const ReadRequest& request) { return std::make_unique<JsonEachRowReader>(request); },
                .infer_columns = [](std::string_view text,
                                    const Settings&) { return infer_literal_columns(text, ValueSyntax::json); }},
               {"NDJSON", "JSONLines", "JSONL"});
}

}  // namespace varve
