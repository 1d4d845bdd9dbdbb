#include "formats/input/layout.h"

#include <algorithm>
#include <span>

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/named_row.h"
#include "formats/input/text_reader.h"

namespace varve {
namespace {

constexpr size_t kSampledRows = 20;

struct SampledRow {
  Fields fields;
  const char* end;

  size_t filled() const { return fields.size() - std::ranges::count_if(fields, &Field::is_blank); }
};

// The first rows that are not blank, as one delimiter divides them.
struct Sample {
  char delimiter;
  std::vector<SampledRow> rows;
  std::optional<size_t> header;
};

class LayoutDetector {
 public:
  LayoutDetector(std::string_view text, bool is_whole_input, HeaderRows header_rows, const TargetColumns& columns,
                 const Settings& settings)
      : text_(text),
        is_whole_input_(is_whole_input),
        header_rows_(header_rows),
        columns_(columns),
        settings_(settings),
        names_(columns, settings) {}

  TextLayout detect(Dialect dialect) {
    const char* start = text_.data();
    dialect.line_end = detect_line_end(text_);
    skip_first_lines(dialect);

    const Sample sample = best_sample(dialect);
    dialect.delimiter = sample.delimiter;
    TextLayout layout{.dialect = std::move(dialect)};
    if (sample.header || header_rows_ != HeaderRows::none) {
      read_header(sample, layout);
    } else {
      map_by_position(sample, layout);
      if (layout.dialect.detects_header) layout.advice = advise(sample, layout.dialect);
    }
    layout.data_offset = text_.data() - start;
    return layout;
  }

 private:
  void skip_first_lines(const Dialect& dialect) {
    text_ = skip_lines(text_, dialect.lines_to_skip, dialect.line_end);
    if (text_.empty() && !is_whole_input_) {
      throw Error(ErrorCode::INCORRECT_DATA, "{} skips more than the first megabyte. Remove those lines from the file",
                  dialect.skip_setting);
    }
  }

  Sample take_sample(Dialect dialect, char delimiter) {
    dialect.delimiter = delimiter;
    const std::string_view whole = is_whole_input_ ? text_ : text_.substr(0, dialect.whole_rows_size(dialect, text_));
    const auto splitter = dialect.make_splitter(dialect, whole, arena_);
    Sample sample{.delimiter = delimiter};
    for (SampledRow row; !splitter->at_end() && sample.rows.size() < kSampledRows;) {
      try {
        splitter->split(row.fields);
      } catch (const Error&) {
        break;  // If this is the right delimiter, parsing meets the same error and knows its row.
      }
      row.end = splitter->position();
      if (row.filled() > 0) sample.rows.push_back(row);
    }
    if (dialect.detects_header || header_rows_ != HeaderRows::none) sample.header = find_header(sample.rows);
    return sample;
  }

  // pandas and R give their row labels no name. Such a field fills the column that inference would make of it.
  std::string_view name_in(const Fields& header, size_t position) const {
    if (!header[position].text.empty()) return header[position].text;
    const std::optional<size_t> column = names_.find(numbered_column_name(position));
    const auto names_it = [&](const Field& field) { return names_.find(field.text) == column; };
    return column && std::ranges::none_of(header, names_it) ? std::string_view(columns_[*column].name) : "";
  }

  // Whether most of the row's fields name columns. Where the row could as well be data, it takes more than that.
  bool names_columns(const SampledRow& row) const {
    size_t named = 0;
    size_t exact = 0;
    size_t numbered = 0;
    for (size_t i = 0; i < row.fields.size(); ++i) {
      const Field& field = row.fields[i];
      numbered += field.text.empty() && !name_in(row.fields, i).empty();
      const std::optional<size_t> column = names_.find(field.text);
      named += column.has_value();
      exact += column && (columns_[*column].name == field.text || !columns_[*column].type().is_string());
    }
    if (header_rows_ != HeaderRows::none) return named > 0;
    if (named == 1) return exact == 1 && columns_.size() == 1 + numbered;
    return 2 * named > std::min(row.filled(), columns_.size());
  }

  // Only lines of a single value may come before it: a title, a date, a comment.
  std::optional<size_t> find_header(std::span<const SampledRow> rows) const {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (names_columns(rows[i]) && (i == 0 || rows[i].filled() > 1)) return i;
      if (rows[i].filled() > 1 || columns_.size() == 1) break;
    }
    return std::nullopt;
  }

  Sample best_sample(const Dialect& dialect) {
    const auto fills_columns = [&](const SampledRow& row) { return row.fields.size() == columns_.size(); };
    const auto suits = [&](const Sample& sample) {
      return sample.header || (!sample.rows.empty() && std::ranges::all_of(sample.rows, fills_columns));
    };
    Sample given = take_sample(dialect, dialect.delimiter);
    if (given.header || columns_.size() == 1) return given;
    for (const char delimiter : dialect.other_delimiters) {
      Sample other = take_sample(dialect, delimiter);
      if (other.header || (suits(other) && (!suits(given) || settings_.input_format_decimal_comma))) return other;
    }
    return given;
  }

  // Whether it would name the columns as a line of CSV.
  bool is_header_of_csv(const SampledRow& row) const {
    SampledRow pieces;
    for (const Field& field : row.fields) {
      const size_t mark = field.text.find_first_of(",;");
      for (std::string_view piece : split(field.text, mark == std::string_view::npos ? ',' : field.text[mark])) {
        if (piece.size() > 2 && piece.starts_with('"') && piece.ends_with('"'))
          piece = piece.substr(1, piece.size() - 2);
        pieces.fields.push_back({piece});
      }
    }
    return names_columns(pieces);
  }

  std::string advise(const Sample& sample, const Dialect& dialect) const {
    if (sample.rows.empty()) return {};
    if (dialect.blank_is_string && is_header_of_csv(sample.rows[0])) {
      return "The header has quotes, commas or semicolons, so read the file as CSV";
    }
    const auto header = std::ranges::find_if(sample.rows, [&](const SampledRow& row) { return names_columns(row); });
    if (header == sample.rows.end()) return {};
    const auto lines = std::count(text_.data(), header->end - 1, dialect.line_end) + dialect.lines_to_skip;
    return fmt::format("Line {} looks like the header, so set {} = {}", lines + 1, dialect.skip_setting, lines);
  }

  void map_by_position(const Sample& sample, TextLayout& layout) const {
    for (size_t i = 0; i < columns_.size(); ++i) layout.column_of_field.emplace_back(i);
    // Some programs end every line with a delimiter.
    const size_t width = sample.rows.empty() ? 0 : sample.rows[0].fields.size();
    if (width > columns_.size() && sample.rows[0].fields[columns_.size()].is_blank())
      layout.column_of_field.resize(width);
  }

  void map_by_name(const Fields& header, TextLayout& layout) const {
    NamedRow row(columns_, names_);
    for (size_t i = 0; i < header.size(); ++i) layout.column_of_field.push_back(row.claim(name_in(header, i)));
    layout.omitted_columns = row.finish();
    layout.has_header = true;
  }

  // The first field that does not name its column's type, if any.
  std::optional<Error> check_types(const Fields& types, const TextLayout& layout) const {
    for (size_t i = 0; i < layout.column_of_field.size(); ++i) {
      if (!layout.column_of_field[i]) continue;
      const TargetColumn& column = columns_[*layout.column_of_field[i]];
      const std::string_view written = i < types.size() ? types[i].text : "";
      if (written == column.type().name()) continue;
      return Error(ErrorCode::INCORRECT_DATA, "Column {} has the type {}, not {}. Correct the row of types",
                   backquote_if_needed(column.name), column.type().name(), quote_excerpt(written));
    }
    return std::nullopt;
  }

  void read_header(const Sample& sample, TextLayout& layout) try {
    size_t last = sample.header.value_or(0);
    if (sample.rows.empty() && trim(text_).empty()) return map_by_position(sample, layout);
    if (sample.rows.empty()) {
      throw Error(ErrorCode::INCORRECT_DATA, "It is longer than a megabyte, or its quotes do not match. Correct it");
    }
    const bool uses_names = settings_.input_format_with_names_use_header || header_rows_ == HeaderRows::none;
    if (uses_names && !sample.header) {
      throw Error(
          ErrorCode::INCORRECT_DATA,
          "It starts with {} and names no column, such as {}. Correct the names or the format, or skip the lines "
          "above the header with {}",
          quote_excerpt(sample.rows[0].fields[0].text), backquote_if_needed(columns_[0].name),
          layout.dialect.skip_setting);
    }
    uses_names ? map_by_name(sample.rows[last].fields, layout) : map_by_position(sample, layout);
    if (last + 1 < sample.rows.size()) {
      const bool has_types = header_rows_ == HeaderRows::names_and_types;
      const std::optional<Error> mismatch = check_types(sample.rows[last + 1].fields, layout);
      if (mismatch && has_types && uses_names) throw Error(*mismatch);
      last += has_types || (header_rows_ == HeaderRows::none && !mismatch);
    }
    text_.remove_prefix(sample.rows[last].end - text_.data());
  } catch (Error& error) {
    error.add_place("In the header");
    throw;
  }

  std::string_view text_;  // What is not yet known to come before the data.
  const bool is_whole_input_;
  const HeaderRows header_rows_;
  const TargetColumns& columns_;
  const Settings& settings_;
  const ColumnNames names_;
  Arena arena_;
};

}  // namespace

char detect_line_end(std::string_view text) {
  return text.find('\n') == std::string_view::npos && text.find('\r') < text.size() - 1 ? '\r' : '\n';
}

TextLayout detect_layout(std::string_view text, bool is_whole_input, Dialect dialect, HeaderRows header_rows,
                         const TargetColumns& columns, const Settings& settings) {
  return LayoutDetector(text, is_whole_input, header_rows, columns, settings).detect(std::move(dialect));
}

}  // namespace varve
