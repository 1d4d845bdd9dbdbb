// HiveText: what Hive stores as TEXTFILE. Each level of nesting has a delimiter of its own, and nothing is quoted.
#include <algorithm>

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/text_reader.h"
#include "formats/registry.h"

namespace varve {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Hive's delimiters below those of fields, items and keys.
constexpr std::string_view kDeepDelimiters =
    "\x04\x05\x06\x07\x08\x0B\x0E\x0F\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1A";

// How to read the values of one type at one level.
struct ValuePlan {
  TextParser parser;
  char delimiter = 0;  // Between its elements or fields.
  std::vector<ValuePlan> children;

  // A map's pairs are tuples one level down, which gives them the delimiter of keys.
  ValuePlan(const Type& type, std::string_view delimiters, TextRules rules) : parser(type, rules) {
    if (!type.is_nested()) return;
    if (delimiters.empty()) throw Error(ErrorCode::TOO_DEEP_RECURSION, "HiveText has no delimiter for so deep a type");
    delimiter = delimiters[0];
    for (const Type& child : type.id() == TypeId::tuple ? type.fields() : std::vector{type.element()}) {
      children.emplace_back(child, delimiters.substr(1), rules);
    }
  }
};

class HiveTextReader final : public TextReader {
 public:
  explicit HiveTextReader(const ReadRequest& request)
      : TextReader(request, input_rules(request.settings)),
        delimiter_(settings().input_format_hive_text_fields_delimiter),
        has_escapes_(settings().input_format_hive_text_escaped),
        null_text_(settings().input_format_hive_text_null_representation) {
    std::string delimiters{settings().input_format_hive_text_collection_items_delimiter,
                           settings().input_format_hive_text_map_keys_delimiter};
    delimiters += kDeepDelimiters;
    for (const Column& column : request.columns) plans_.emplace_back(column.type, delimiters, input_rules(settings()));
  }

 private:
  using Rest = std::optional<std::string_view>;  // Nothing after the last piece.

  size_t read_preamble(std::string_view text, bool is_whole_input) override {
    const std::string_view rows = skip_lines(text, settings().input_format_csv_skip_first_lines, '\n');
    if (!rows.empty() || is_whole_input) return text.size() - rows.size();
    throw Error(ErrorCode::INCORRECT_DATA, "The skipped lines have more than a megabyte. Remove them from the file");
  }

  size_t whole_rows_size(std::string_view text) const override { return text.rfind('\n') + 1; }  // npos + 1 is 0.

  void parse_rows(std::string_view text, RowCollector& rows) const override {
    rows.set_null_setting("input_format_hive_text_null_representation");
    while (!text.empty()) {
      std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      rows.begin_row(line.begin());
      rows.mark_row_end(text.begin());
      if (line.ends_with('\r')) line.remove_suffix(1);
      parse_row(line, rows);
      rows.end_row();
    }
  }

  void parse_row(std::string_view line, RowCollector& rows) const {
    Rest rest = line;
    bool is_short = false;
    for (size_t column = 0; column < plans_.size(); ++column) {
      is_short |= !rest;
      add_field(column, take_piece(rest, delimiter_), rows);
    }
    if ((!is_short && !rest) || settings().input_format_hive_text_allow_variable_number_of_columns) return;
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                "Expected {} fields in {}. Correct the row or the delimiter, or set "
                "input_format_hive_text_allow_variable_number_of_columns = 1",
                plans_.size(), quote_excerpt(line));
  }

  void add_field(size_t column, Rest text, RowCollector& rows) const {
    const ValuePlan& plan = plans_[column];
    if (columns()[column].is_unused) return;
    if (is_null(text, plan)) return rows.add_null(column);
    if (!plan.parser.type().is_nested()) return rows.add_text(column, unescape(*text, rows));
    try {
      add_nested(*text, plan, rows.values(column), rows);
    } catch (const Error& error) {
      rows.fail(column, error);
    }
  }

  void add_nested(std::string_view text, const ValuePlan& plan, VectorBuilder& into, RowCollector& rows) const {
    Rest rest = text;
    if (plan.parser.type().id() == TypeId::tuple) {
      // The last field takes all that is left, as the value of a map does in Hive.
      for (size_t i = 0; i < plan.children.size(); ++i) {
        const bool is_last = i + 1 == plan.children.size();
        add_inner(is_last ? rest : take_piece(rest, plan.delimiter), plan.children[i], into.field(i), rows);
      }
    } else if (!text.empty()) {
      while (rest) add_inner(take_piece(rest, plan.delimiter), plan.children[0], into.elements(), rows);
    }
    into.end_row();
  }

  void add_inner(Rest text, const ValuePlan& plan, VectorBuilder& into, RowCollector& rows) const {
    if (is_null(text, plan)) return into.append_default();
    if (plan.parser.type().is_nested()) return add_nested(*text, plan, into, rows);
    const ParseStatus status = plan.parser.parse(unescape(*text, rows), into);
    if (status != ParseStatus::ok) throw plan.parser.error(*text, status);
  }

  bool is_null(Rest text, const ValuePlan& plan) const {
    if (!text || *text == null_text_) return true;
    return text->empty() && plan.parser.type().is_fixed_width() && !plan.parser.type().is_enum();
  }

  Rest take_piece(Rest& rest, char delimiter) const {
    if (!rest) return std::nullopt;
    const std::string_view text = *rest;
    size_t end = has_escapes_ ? 0 : text.find(delimiter);
    while (end < text.size() && text[end] != delimiter) end += text[end] == '\\' ? 2 : 1;
    rest = end < text.size() ? Rest(text.substr(end + 1)) : std::nullopt;
    return text.substr(0, end);
  }

  std::string_view unescape(std::string_view text, RowCollector& rows) const {
    if (!has_escapes_ || text.find('\\') == kNotFound) return text;
    char* const plain = rows.arena().allocate(text.size());
    size_t size = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const bool is_escape = text[i] == '\\' && i + 1 < text.size();
      const char byte = text[is_escape ? ++i : i];
      plain[size++] = is_escape && byte == 'n' ? '\n' : is_escape && byte == 'r' ? '\r' : byte;
    }
    return {plain, size};
  }

  const char delimiter_;
  const bool has_escapes_;
  const std::string null_text_;
  std::vector<ValuePlan> plans_;
};

}  // namespace

void register_hive_text(FormatRegistry& registry) {
  registry.add({.name = "HiveText", .content_type = kPlainText, .make_reader = [](const ReadRequest& request) {
                  return std::make_unique<HiveTextReader>(request);
                }});
}

}  // namespace varve
