// TSKV: TabSeparated whose fields are name=value, in any order.
#include "core/text/escape.h"
#include "core/text/utf8.h"
#include "formats/inference/columns.h"
#include "formats/input/named_row.h"
#include "formats/input/text_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"
#include "formats/tab_separated.h"

namespace varve {
namespace {

struct Pair {
  std::string_view name;
  std::string_view value;
  std::string_view escaped_value;

  bool is_null() const { return escaped_value == "\\N"; }
};

std::string_view unescape(std::string_view text, Arena& arena) {
  if (text.find('\\') == std::string_view::npos) return text;
  std::string plain;
  append_unescaped(text, plain);
  char* copy = arena.allocate(plain.size());
  return {copy, plain.copy(copy, plain.size())};
}

// Nothing for a blank field, and for the word by which some logs mark their lines.
std::optional<Pair> split_pair(const Field& field, Arena& arena) {
  const std::string_view text = field.escaped.empty() ? field.text : field.escaped;
  if (text.empty() || text == "tskv") return std::nullopt;
  size_t equals = 0;
  while (equals < text.size() && text[equals] != '=') equals += text[equals] == '\\' ? 2 : 1;
  if (equals >= text.size()) {
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED, "The field {} has no name. Write it as name=value",
                quote_excerpt(text));
  }
  const std::string_view value = text.substr(equals + 1);
  return Pair{unescape(text.substr(0, equals), arena), unescape(value, arena), value};
}

class TskvReader final : public TextReader {
 public:
  explicit TskvReader(const ReadRequest& request)
      : TextReader(request, input_rules(request.settings)),
        dialect_(tab_separated_dialect(request.settings)),
        names_(columns(), request.settings) {}

 private:
  size_t whole_rows_size(std::string_view text) const override { return dialect_.whole_rows_size(dialect_, text); }

  void parse_rows(std::string_view text, RowCollector& rows) const override {
    const auto splitter = dialect_.make_splitter(dialect_, text, rows.arena());
    NamedRow row(columns(), names_);
    for (Fields fields; !splitter->at_end();) {
      rows.begin_row(splitter->position());
      splitter->split(fields);
      rows.mark_row_end(splitter->position());
      if (fields.size() == 1 && fields[0].is_blank()) continue;
      for (const Field& field : fields) {
        const std::optional<Pair> pair = split_pair(field, rows.arena());
        if (const std::optional<size_t> column = pair ? row.claim(pair->name) : std::nullopt) add(*column, *pair, rows);
      }
      for (const size_t column : row.finish()) rows.omit(column);
      rows.end_row();
    }
  }

  void add(size_t column, const Pair& pair, RowCollector& rows) const {
    const Type& type = columns()[column].type();
    if (pair.is_null()) return rows.add_null(column);
    if (pair.value.empty() && !type.is_string() && !type.is_enum()) return rows.omit(column);
    rows.add_text(column, type.is_nested() ? pair.escaped_value : pair.value);
  }

  const Dialect dialect_;
  const ColumnNames names_;
};

Columns infer_columns(std::string_view text, const Settings& settings) {
  const Dialect dialect = tab_separated_dialect(settings);
  Arena arena;
  const auto splitter = dialect.make_splitter(dialect, sampled_rows(text, dialect), arena);
  Shape rows{Shape::Kind::object};
  Fields fields;
  for (size_t row = 0; row < kInferredRows && !splitter->at_end(); ++row) {
    splitter->split(fields);
    for (const Field& field : fields) {
      const std::optional<Pair> pair = split_pair(field, arena);
      if (!pair) continue;
      const bool has_value = !pair->is_null() && !pair->value.empty();
      Shape& shape = rows.member(std::string(pair->name));
      if (has_value) shape.merge(shape_of_field(pair->escaped_value), ValueSyntax::sql);
    }
  }
  return columns_of_members(rows, ValueSyntax::sql);
}

class TskvWriter final : public RowWriter {
 public:
  explicit TskvWriter(const WriteRequest& request)
      : RowWriter(request, output_options(TextStyle::escaped, request.settings)) {
    for (const Column& column : columns_) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : "\t");
      for (const char byte : column.name) {
        if (byte == '=') key += '\\';
        append_escaped({&byte, 1}, key);
      }
      key += '=';
    }
  }

 private:
  void write_row(const Chunk& chunk, size_t row) override {
    for (size_t i = 0; i < keys_.size(); ++i) {
      out_ += keys_[i];
      write_value(chunk.columns[i], row, out_);
    }
    out_ += '\n';
  }

  std::vector<std::string> keys_;
};

}  // namespace

void register_tskv(FormatRegistry& registry) {
  registry.add({.name = "TSKV",
                .content_type = "text/tab-separated-values; charset=UTF-8",
                .make_writer = [](const WriteRequest& request) { return std::make_unique<TskvWriter>(request); },
                .make_reader = [](const ReadRequest& request) { return std::make_unique<TskvReader>(request); },
                .infer_columns = infer_columns});
}

}  // namespace varve
