#include "formats/binary/column_matcher.h"

#include "config/settings.h"
#include "core/text/strings.h"
#include "expr/cast.h"
#include "expr/evaluation/masks.h"
#include "formats/binary/valid_values.h"
#include "formats/input/named_row.h"

namespace varve {
namespace {

// The rows that give no value, or a NULL that `target` cannot hold.
Buffer omitted_rows(const InputChunk& given, size_t source, const Type& target) {
  const Buffer nulls = target.is_nullable() ? Buffer() : given.chunk.columns[source].null_buffer();
  return either_mask(given.omitted.empty() ? Buffer() : given.omitted[source], nulls, given.chunk.rows);
}

}  // namespace

ColumnMatcher::ColumnMatcher(const ReadRequest& request)
    : columns_(make_target_columns(request, {})), settings_(request.settings), names_(columns_, settings_) {}

ColumnMatcher::Sources ColumnMatcher::by_name(const Columns& given) const {
  Sources sources(columns_.size());
  NamedRow row(columns_, names_);
  for (size_t position = 0; position < given.size(); ++position) {
    if (const std::optional<size_t> column = row.claim(given[position].name)) sources[*column] = position;
  }
  row.finish();
  return sources;
}

ColumnMatcher::Sources ColumnMatcher::by_position(const Columns& given) const {
  if (given.size() != columns_.size()) {
    throw Error(ErrorCode::INCORRECT_NUMBER_OF_COLUMNS, "The data has {} columns, where {} are expected", given.size(),
                columns_.size());
  }
  Sources sources;
  for (size_t position = 0; position < given.size(); ++position) sources.emplace_back(position);
  return sources;
}

InputChunk ColumnMatcher::convert(const InputChunk& given, const Sources& sources, uint64_t first_row) const {
  const size_t rows = given.chunk.rows;
  InputChunk result{.chunk = {.rows = rows}, .omitted = std::vector<Buffer>(columns_.size())};
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Type& type = columns_[i].type();
    const std::optional<size_t> source = sources[i];
    try {
      result.chunk.columns.push_back(source ? convert_column(given.chunk.columns[*source], type)
                                            : default_vector(type, rows));
    } catch (CastError& error) {
      const uint64_t row = first_row + error.row() + 1;
      error.add_place(fmt::format("In row {}, column {}", row, backquote_if_needed(columns_[i].name)));
      throw;
    } catch (Error& error) {
      error.add_place("In column " + backquote_if_needed(columns_[i].name));
      throw;
    }
    if (!columns_[i].has_default) continue;
    result.omitted[i] = source ? omitted_rows(given, *source, type) : filled_mask(true, rows);
  }
  return result;
}

Vector ColumnMatcher::convert_column(const Vector& values, const Type& target) const {
  require_valid_values(values);
  const bool refuses_null = !target.is_nullable() && !settings_.input_format_null_as_default;
  if (const size_t row = first_set(values.null_buffer(), values.size()); refuses_null && row < values.size()) {
    throw CastError(null_refused(target), row);
  }
  return cast(values, target, CastMode::checked).flatten();
}

}  // namespace varve
