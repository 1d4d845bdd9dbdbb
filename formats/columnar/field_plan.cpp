#include "formats/columnar/field_plan.h"

#include <algorithm>

#include "config/settings.h"
#include "expr/cast.h"
#include "expr/evaluation/masks.h"
#include "formats/input/named_row.h"

namespace varve {
namespace {

bool goes_by_position(const std::vector<std::string>& field_names, const ColumnNames& names) {
  for (size_t i = 0; i < field_names.size(); ++i) {
    if (field_names[i] != fmt::format("_col{}", i) || names.find(field_names[i])) return false;
  }
  return true;
}

// For each field, its column if it has one.
std::vector<std::optional<size_t>> match_fields(const std::vector<std::string>& field_names,
                                                const ReadRequest& request) {
  const TargetColumns columns = make_target_columns(request, {});
  const ColumnNames names(columns, request.settings);
  std::vector<std::optional<size_t>> matches;
  if (goes_by_position(field_names, names)) {
    if (field_names.size() > columns.size()) {
      throw Error(ErrorCode::INCORRECT_NUMBER_OF_COLUMNS,
                  "The file's {} fields have no names, and there are only {} columns. Give a column for each",
                  field_names.size(), columns.size());
    }
    while (matches.size() < field_names.size()) matches.emplace_back(matches.size());
    return matches;
  }
  NamedRow row(columns, names);
  for (const std::string& name : field_names) matches.push_back(row.claim(name));
  row.finish();
  return matches;
}

}  // namespace

FieldPlan::FieldPlan(const std::vector<std::string>& field_names, const ReadRequest& request)
    : columns_(request.columns),
      takes_null_as_default_(request.settings.input_format_null_as_default),
      reject_(request.reject),
      has_default_(request.has_default),
      is_unused_(request.is_unused) {
  has_default_.resize(columns_.size());
  is_unused_.resize(columns_.size());
  const std::vector<std::optional<size_t>> matches = match_fields(field_names, request);
  std::vector<bool> is_read(columns_.size());
  for (size_t field = 0; field < matches.size(); ++field) {
    if (!matches[field] || is_unused_[*matches[field]]) continue;
    reads_.push_back({field, *matches[field]});
    is_read[*matches[field]] = true;
  }
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (!is_read[column]) unread_columns_.push_back(column);
  }
}

void FieldPlan::check_nulls(const Read& read, const FieldValues& field) const {
  const Type& type = target(read).type;
  if (takes_null_as_default_ || type.is_nullable()) return;
  const size_t row = first_set(field.nulls, field.values.size());
  if (row < field.values.size()) throw CastError(null_refused(type), row);
}

InputChunk FieldPlan::assemble(std::vector<FieldValues> fields, size_t rows) const {
  InputChunk result{.chunk = {std::vector<Vector>(columns_.size()), rows},
                    .omitted = std::vector<Buffer>(columns_.size())};
  for (size_t i = 0; i < reads_.size(); ++i) {
    const size_t column = reads_[i].column;
    result.chunk.columns[column] = std::move(fields[i].values);
    if (has_default_[column] && !columns_[column].type.is_nullable()) result.omitted[column] = fields[i].nulls;
  }
  for (const size_t column : unread_columns_) {
    const Type& type = columns_[column].type;
    result.chunk.columns[column] = is_unused_[column] ? unused_vector(rows) : default_vector(type, rows);
    if (has_default_[column]) result.omitted[column] = filled_mask(true, rows);
  }
  return result;
}

}  // namespace varve
