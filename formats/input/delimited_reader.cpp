#include "formats/input/delimited_reader.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/layout.h"
#include "formats/input/text_reader.h"

namespace varve {
namespace {

class DelimitedReader final : public TextReader {
 public:
  DelimitedReader(const ReadRequest& request, Dialect dialect, HeaderRows header_rows)
      : TextReader(request, input_rules(request.settings)),
        header_rows_(header_rows),
        layout_{.dialect = std::move(dialect)} {}

 private:
  size_t read_preamble(std::string_view text, bool is_whole_input) override {
    layout_ = detect_layout(text, is_whole_input, layout_.dialect, header_rows_, columns(), settings());
    return layout_.data_offset;
  }

  size_t whole_rows_size(std::string_view text) const override {
    return layout_.dialect.whole_rows_size(layout_.dialect, text);
  }

  void parse_rows(std::string_view text, RowCollector& rows) const override try {
    const bool has_invalid_text = layout_.dialect.requires_utf8 && !rows.is_block_utf8();
    const auto splitter = layout_.dialect.make_splitter(layout_.dialect, text, rows.arena());
    rows.set_null_setting(layout_.dialect.null_setting);
    for (Fields fields; !splitter->at_end();) {
      rows.begin_row(splitter->position());
      splitter->split(fields);
      rows.mark_row_end(splitter->position());
      const std::string_view line(rows.row_position(), splitter->position());
      if (fields[0].is_blank() && is_blank_row(fields)) continue;
      if (has_invalid_text && !is_valid_utf8(line)) {
        throw Error(ErrorCode::INCORRECT_DATA,
                    "The text {} is not in the UTF-8 encoding. Name the file's with input_format_encoding, such as "
                    "windows-1252, or set input_format_csv_allow_invalid_utf8 = 1 to store its bytes as they are",
                    quote_excerpt(trim(line)));
      }
      if (layout_.dialect.allows_any_width)
        fields.resize(layout_.column_of_field.size(), {.kind = Field::Kind::missing});
      if (fields.size() == layout_.column_of_field.size()) {
        add_row(fields, line, rows);
      } else if (!trim(line).empty()) {
        refuse_width(fields, line);
      }
    }
  } catch (const Error& error) {
    if (layout_.advice.empty()) throw;
    throw Error(error.code(), "{}. {}", error.message(), layout_.advice);
  }

  bool takes_blank_as_string(size_t column) const {
    return layout_.dialect.blank_is_string && columns()[column].type().is_string();
  }

  // A row of nothing but delimiters holds no data, unless it is how programs write a row of NULLs or empty strings.
  bool is_blank_row(const Fields& fields) const {
    const auto holds_blank = [&](std::optional<size_t> column) {
      if (!column) return false;
      const Type& type = columns()[*column].type();
      return type.is_nullable() || takes_blank_as_string(*column) || (type.is_string() && fields.size() == 1);
    };
    return std::ranges::all_of(fields, &Field::is_blank) &&
           (fields.size() != layout_.column_of_field.size() ||
            !std::ranges::all_of(layout_.column_of_field, holds_blank));
  }

  void add_row(const Fields& fields, std::string_view line, RowCollector& rows) const {
    const Field* field = fields.data();
    for (const std::optional<size_t> column : layout_.column_of_field) {
      if (!column) {
        if (!layout_.has_header && !layout_.dialect.allows_any_width && !field->is_blank()) refuse_width(fields, line);
      } else if (field->kind == Field::Kind::null) {
        rows.add_null(*column);
      } else if (field->kind == Field::Kind::json) {
        rows.check(*column, field->text, columns()[*column].parser.parse_json(field->text, rows.values(*column)));
      } else if (!field->escaped.empty() && columns()[*column].type().is_nested()) {
        rows.add_text(*column, field->escaped);  // The escapes belong to the quoted strings inside.
      } else if (!field->text.empty() || takes_empty_text(*column, *field)) {
        rows.add_text(*column, field->text);
      } else {
        rows.omit(*column);
      }
      ++field;
    }
    for (const size_t column : layout_.omitted_columns) rows.omit(column);
    rows.end_row();
  }

  bool takes_empty_text(size_t column, const Field& field) const {
    const Type& type = columns()[column].type();
    if (field.kind == Field::Kind::missing) return false;
    return (layout_.dialect.blank_is_string || !field.is_blank()) && (type.is_string() || type.is_enum());
  }

  [[noreturn]] void refuse_width(const Fields& fields, std::string_view line) const {
    const size_t expected = layout_.has_header ? layout_.column_of_field.size() : columns().size();
    const bool is_cut_off = fields.size() < expected && !line.ends_with(layout_.dialect.line_end);
    const std::string delimiter = quote_string({&layout_.dialect.delimiter, 1});
    const std::string remedy =
        is_cut_off ? "The data ends inside this row. Check that the file is complete and the format is right"
        : fields.size() < expected
            ? fmt::format("Give every field, with {} between them; or skip a title with {}", delimiter,
                          layout_.dialect.skip_setting)
            : fmt::format("Remove the extra fields, or quote or escape a {} inside a value", delimiter);
    throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED, "Expected {} fields, but found {} in {}. {}", expected,
                fields.size(), quote_excerpt(trim(line)), remedy);
  }

  const HeaderRows header_rows_;
  TextLayout layout_;
};

}  // namespace

std::unique_ptr<FormatReader> make_delimited_reader(const ReadRequest& request, Dialect dialect,
                                                    HeaderRows header_rows) {
  return std::make_unique<DelimitedReader>(request, std::move(dialect), header_rows);
}

}  // namespace varve
