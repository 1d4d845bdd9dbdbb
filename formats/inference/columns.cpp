#include "formats/inference/columns.h"

#include <algorithm>

#include "config/settings.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/column_names.h"
#include "formats/input/decimal_comma.h"
#include "formats/input/layout.h"
#include "formats/input/text_reader.h"

namespace varve {
namespace {

using Kind = Shape::Kind;

[[noreturn]] void refuse_inference(std::string_view cause) {
  throw Error(ErrorCode::INCORRECT_DATA,
              "Cannot tell the columns from the data: {}. Give a structure, such as 'id UInt32, name String'", cause);
}

Columns numbered_columns(const std::vector<Shape>& shapes, ValueSyntax syntax) {
  if (shapes.empty()) refuse_inference("it has no values");
  Columns columns;
  for (const Shape& shape : shapes) columns.push_back({numbered_column_name(columns.size()), shape.type(syntax)});
  return columns;
}

bool may_be_cut(std::string_view sample) { return sample.size() > kInferredBytes / 2; }

size_t count_filled(const Fields& fields) { return fields.size() - std::ranges::count_if(fields, &Field::is_blank); }

// The rows from the first that has several values on, if a few rows in a row have as many fields as that.
std::optional<std::string_view> find_table(std::string_view text, const Dialect& dialect) try {
  constexpr size_t kSampledRows = 20;
  Arena arena;
  const auto splitter = dialect.make_splitter(dialect, sampled_rows(text, dialect), arena);
  std::optional<std::string_view> table;
  size_t width = 0;
  Fields fields;
  for (size_t row = 0; row < kSampledRows && !splitter->at_end(); ++row) {
    const char* start = splitter->position();
    splitter->split(fields);
    if (table && count_filled(fields) > 0 && fields.size() != width) return std::nullopt;
    if (table || count_filled(fields) < 2) continue;
    table = {start, text.end()};
    width = fields.size();
  }
  return table;
} catch (const Error&) {
  return std::nullopt;
}

Shape shape_of(const Field& field, const Dialect& dialect) {
  if (field.kind == Field::Kind::json) {
    std::string_view text = field.text;
    return take_literal_shape(text, ValueSyntax::json).value_or(Shape{Kind::mixed});
  }
  if (field.kind != Field::Kind::value) return {};
  if (dialect.holds_json) return shape_of_string(field.text);
  Shape shape = shape_of_field(field.escaped.empty() ? field.text : field.escaped);
  const bool is_text =
      (field.is_quoted && shape.kind <= Kind::real) || (dialect.spreads_tuples && shape.kind == Kind::tuple);
  return is_text ? Shape{Kind::string} : std::move(shape);
}

// Nothing unless every field names one.
std::optional<std::vector<Type>> read_types(const Fields& fields) try {
  std::vector<Type> types;
  for (const Field& field : fields) types.push_back(parse_type(field.text));
  return types;
} catch (const Error&) {
  return std::nullopt;
}

class DelimitedInference {
 public:
  DelimitedInference(std::string_view text, const Dialect& dialect, const Settings& settings)
      : dialect_(dialect),
        has_decimal_comma_(settings.input_format_decimal_comma && !dialect.holds_json),
        splitter_(dialect.make_splitter(dialect, sampled_rows(text, dialect), arena_)) {}

  bool has_header() const { return has_header_; }

  Columns infer(HeaderRows header_rows) {
    const Fields first = next_row();
    const Fields second = next_row();
    const bool is_promised = header_rows != HeaderRows::none;
    const auto is_name = [&](const Field& field) {
      return field.is_blank() || shape_of(field, dialect_).kind == Kind::string;
    };
    const bool may_be_header = is_promised || (dialect_.detects_header && std::ranges::all_of(first, is_name));

    shapes_.resize(first.size());
    const bool may_have_types = may_be_header && header_rows != HeaderRows::names && second.size() == first.size();
    const std::optional<std::vector<Type>> types = may_have_types ? read_types(second) : std::nullopt;
    if (!types && header_rows == HeaderRows::names_and_types) refuse_inference("its second row does not name types");
    if (!types) add(second);
    for (size_t row = 2; !types && row < kInferredRows && !splitter_->at_end(); ++row) add(next_row());

    has_header_ = is_promised || types || (may_be_header && has_name_above_typed_column(first));
    if (!has_header_) add(first);
    Columns columns = numbered_columns(shapes_, syntax());
    for (size_t i = 0; has_header_ && i < columns.size(); ++i) {
      if (!first[i].text.empty()) columns[i].name = first[i].text;
      if (types) columns[i].type = (*types)[i];
    }
    return columns;
  }

 private:
  ValueSyntax syntax() const { return dialect_.holds_json ? ValueSyntax::json : ValueSyntax::sql; }

  bool has_name_above_typed_column(const Fields& first) const {
    for (size_t i = 0; i < first.size(); ++i) {
      if (!first[i].text.empty() && !shapes_[i].type(syntax()).is_string()) return true;
    }
    return false;
  }

  // Passes over empty lines. It has no fields at the end.
  Fields next_row() {
    for (Fields fields; !splitter_->at_end();) {
      splitter_->split(fields);
      if (fields.size() > 1 || !fields[0].is_blank()) return fields;
    }
    return {};
  }

  // A row of another width is left for the reader to refuse, which knows its place.
  void add(const Fields& fields) {
    if (fields.size() != shapes_.size()) return;
    for (size_t i = 0; i < fields.size(); ++i) shapes_[i].merge(shape_of_value(fields[i]), syntax());
  }

  Shape shape_of_value(const Field& field) const {
    Shape shape = shape_of(field, dialect_);
    if (!has_decimal_comma_ || (shape.kind != Kind::string && shape.kind != Kind::real)) return shape;
    const std::optional<std::string> plain = with_decimal_point(field.text);
    const Shape number = plain ? shape_of_field(*plain) : Shape{Kind::string};
    return number.kind == Kind::integer || number.kind == Kind::real ? number : Shape{Kind::string};
  }

  const Dialect& dialect_;
  const bool has_decimal_comma_;
  bool has_header_ = false;
  Arena arena_;
  const std::unique_ptr<RowSplitter> splitter_;
  std::vector<Shape> shapes_;
};

}  // namespace

std::string_view sampled_rows(std::string_view sample, const Dialect& dialect) {
  return may_be_cut(sample) ? sample.substr(0, dialect.whole_rows_size(dialect, sample)) : sample;
}

Columns columns_of_members(const Shape& rows, ValueSyntax syntax) {
  Columns columns = numbered_columns(rows.children, syntax);
  for (const auto& [name, position] : rows.child_by_name) columns[position].name = name;
  return columns;
}

Columns infer_delimited_columns(std::string_view text, Dialect dialect, HeaderRows header_rows,
                                const Settings& settings) {
  dialect.line_end = detect_line_end(text);
  text = skip_lines(text, dialect.lines_to_skip, dialect.line_end);
  // Where the first row is a whole row for no delimiter, lines above a header are a title.
  std::optional<Columns> below_title;
  std::string delimiters = dialect.other_delimiters;
  delimiters.insert(settings.input_format_decimal_comma ? delimiters.end() : delimiters.begin(), dialect.delimiter);
  for (const char delimiter : delimiters) {
    Dialect trial = dialect;
    trial.delimiter = delimiter;
    const std::optional<std::string_view> table = dialect.holds_json ? std::nullopt : find_table(text, trial);
    if (!table) continue;
    const bool is_at_start = trim({text.begin(), table->begin()}).empty();
    DelimitedInference inference(*table, trial, settings);
    if (is_at_start) return inference.infer(header_rows);
    if (below_title) continue;
    Columns columns = inference.infer(HeaderRows::none);
    if (inference.has_header()) below_title = std::move(columns);
  }
  return below_title ? *below_title : DelimitedInference(text, dialect, settings).infer(header_rows);
}

Columns infer_literal_columns(std::string_view text, ValueSyntax syntax) {
  const Kind row_kind = syntax == ValueSyntax::json ? Kind::object : Kind::tuple;
  const bool is_cut = may_be_cut(text);
  Shape rows;
  for (size_t count = 1; count <= kInferredRows; ++count) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,;[]"), text.size()));
    if (text.empty()) break;
    const std::string_view start = text;
    const std::optional<Shape> row = take_literal_shape(text, syntax);
    if (!row && is_cut && count > 1) break;
    if (row) rows.merge(*row, syntax);
    if (!row || row->kind != row_kind || rows.kind != row_kind) {
      refuse_inference(fmt::format("row {}, {}, is not a whole row of plain values", count, quote_excerpt(start)));
    }
  }
  return columns_of_members(rows, syntax);
}

}  // namespace varve
