#include "formats/arrow/import.h"

#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>

#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "expr/cast.h"
#include "expr/evaluation/masks.h"
#include "formats/arrow/bridge.h"
#include "formats/arrow/import_scalars.h"
#include "formats/arrow/import_types.h"

namespace varve {
namespace {

using Id = arrow::Type;

// Where each list starts among the elements, and then where the last one ends.
std::vector<int64_t> list_bounds(const ArrowRows& lists) {
  const arrow::DataType& type = storage_of(lists.data.type);
  std::vector<int64_t> bounds(lists.count + 1);
  for (size_t row = 0; row < bounds.size(); ++row) {
    if (type.id() == Id::FIXED_SIZE_LIST) {
      bounds[row] = lists.position(row) * static_cast<const arrow::FixedSizeListType&>(type).list_size();
    } else {
      bounds[row] = type.id() == Id::LARGE_LIST ? lists.at<int64_t>(row) : lists.at<int32_t>(row);
    }
  }
  if (bounds[0] < 0 || !std::ranges::is_sorted(bounds) || bounds.back() > lists.data.child_data[0]->length) {
    refuse_damaged_array();
  }
  if (bounds.back() - bounds[0] > INT32_MAX) {
    throw Error(ErrorCode::TOO_LARGE_ARRAY_SIZE, "The arrays of {} rows have over 2 billion elements", lists.count);
  }
  return bounds;
}

// For each field of `target`, the struct's field of that name in any letter case. With no name in common, by position.
std::vector<std::optional<size_t>> match_fields(const arrow::DataType& source, const Type& target) {
  std::map<std::string, size_t> by_name;
  const size_t count = source.fields().size();
  for (size_t i = 0; i < count; ++i) by_name.emplace(source.fields()[i]->name(), i);
  for (size_t i = 0; i < count; ++i) by_name.emplace(to_lower(source.fields()[i]->name()), i);
  std::vector<std::optional<size_t>> matches;
  for (const std::string& name : target.field_names()) {
    const auto found = by_name.find(by_name.contains(name) ? name : to_lower(name));
    matches.push_back(found == by_name.end() ? std::nullopt : std::optional(found->second));
  }
  const size_t matched = matches.size() - std::ranges::count(matches, std::optional<size_t>());
  if (matched > 0 && (matched == matches.size() || matched == count)) return matches;
  if (matched > 0 || count != target.fields().size()) {
    throw Error(ErrorCode::TYPE_MISMATCH, "The fields of {} are not those of {}. Correct their names or their number",
                quote_excerpt(source.ToString()), target.name());
  }
  matches.clear();
  while (matches.size() < count) matches.emplace_back(matches.size());
  return matches;
}

class Importer {
 public:
  // The rows in `hidden` lie under a NULL of an outer value, so they may hold anything.
  FieldValues import(const ArrowRows& rows, const Type& target, const Buffer& hidden = {}) {
    if (rows.count == 0) return {default_vector(target, 0)};
    const arrow::DataType& type = storage_of(rows.data.type);
    const Buffer nulls = either_mask(rows.nulls(), hidden, rows.count);
    if (!is_list(type) && type.id() != Id::STRUCT) return {scalars_.import(rows, target, nulls), nulls};
    const bool is_alike = target.physical() == (is_list(type) ? Physical::array : Physical::tuple);
    if (!is_alike) {
      Vector values = cast(import(rows, import_type(type), hidden).values, target, CastMode::checked);
      if (target.is_nullable()) values.set_nulls(nulls);
      return {std::move(values), nulls};
    }
    return {is_list(type) ? import_lists(rows, target, nulls) : import_structs(rows, target, nulls), nulls};
  }

 private:
  Vector import_structs(const ArrowRows& rows, const Type& target, const Buffer& nulls) {
    std::vector<Vector> fields;
    for (const std::optional<size_t> source : match_fields(storage_of(rows.data.type), target)) {
      const Type& type = target.fields()[fields.size()];
      fields.push_back(source
                           ? import({*rows.data.child_data[*source], rows.position(0), rows.count}, type, nulls).values
                           : default_vector(type, rows.count));
    }
    return Vector::tuple(target, std::move(fields), rows.count);
  }

  // A list that is NULL becomes empty, though it may have elements.
  Vector import_lists(const ArrowRows& rows, const Type& target, const Buffer& nulls) {
    const std::vector<int64_t> bounds = list_bounds(rows);
    const size_t count = bounds.back() - bounds[0];
    const Buffer offsets = Buffer::zeroed((rows.count + 1) * sizeof(uint32_t));
    Buffer hidden;
    for (size_t row = 0; row < rows.count; ++row) {
      const size_t length = bounds[row + 1] - bounds[row];
      const bool is_dropped = length > 0 && nulls && nulls.as<bool>()[row];
      if (is_dropped && !hidden) hidden = Buffer::zeroed(count);
      if (is_dropped) std::fill_n(hidden.data() + (bounds[row] - bounds[0]), length, 1);
      offsets.as<uint32_t>()[row + 1] = offsets.as<uint32_t>()[row] + (is_dropped ? 0 : length);
    }
    try {
      const Vector all = import({*rows.data.child_data[0], bounds[0], count}, target.element(), hidden).values;
      return Vector::array(target, offsets, hidden ? all.take(rows_where(hidden, false, count)) : all, rows.count);
    } catch (const CastError& error) {
      const auto after = std::ranges::upper_bound(bounds, bounds[0] + static_cast<int64_t>(error.row()));
      throw CastError(error, after - bounds.begin() - 1);
    }
  }

  ScalarImporter scalars_;
};

class BatchReader final : public FormatReader {
 public:
  BatchReader(NextBatch next_batch, FieldPlan plan, uint64_t first_row)
      : next_batch_(std::move(next_batch)), plan_(std::move(plan)), rows_before_(first_row) {}

  std::optional<InputChunk> next() override try {
    while (has_rows()) {
      if (std::optional<InputChunk> rows = import_good_rows()) return rows;
    }
    return std::nullopt;
  } catch (...) {
    rethrow_as_error();
  }

 private:
  bool has_rows() {
    while (!batch_ || offset_ == batch_->num_rows()) {
      batch_ = next_batch_();
      offset_ = 0;
      if (!batch_) return false;
      check(batch_->Validate());
      if (batch_->num_rows() < 0) refuse_damaged_array();
    }
    return true;
  }

  // Up to the first bad row. Nothing if that is the next one, which is then rejected.
  std::optional<InputChunk> import_good_rows() {
    for (size_t rows = std::min<size_t>(batch_->num_rows() - offset_, FieldPlan::kChunkRows); rows > 0;) {
      try {
        return import_rows(rows);
      } catch (const CastError& error) {
        if (!plan_.reject()) throw;
        rows = std::min(error.row(), rows - 1);
        if (rows == 0) plan_.reject()({rows_before_ + 1, next_row_as_text(), error});
      }
    }
    advance(1);
    return std::nullopt;
  }

  InputChunk import_rows(size_t rows) {
    const bool has_only_read_fields = batch_->num_columns() == std::ssize(plan_.reads());
    std::vector<FieldValues> fields;
    for (const FieldPlan::Read& read : plan_.reads()) {
      const size_t position = has_only_read_fields ? fields.size() : read.field;
      fields.push_back(import_field({*batch_->column_data().at(position), offset_, rows}, read));
    }
    advance(rows);
    return plan_.assemble(std::move(fields), rows);
  }

  void advance(size_t rows) {
    offset_ += static_cast<int64_t>(rows);
    rows_before_ += rows;
  }

  std::string next_row_as_text() const {
    const std::shared_ptr<arrow::RecordBatch> row = batch_->Slice(offset_, 1);
    check(row->ValidateFull());
    std::vector<std::string> values;
    for (const std::shared_ptr<arrow::Array>& column : row->columns()) {
      const arrow::Result<std::shared_ptr<arrow::Scalar>> value = column->GetScalar(0);
      check(value.status());
      values.push_back(value.ValueUnsafe()->ToString());
    }
    return join(values, ", ");
  }

  FieldValues import_field(const ArrowRows& rows, const FieldPlan::Read& read) try {
    FieldValues field = importer_.import(rows, plan_.target(read).type);
    plan_.check_nulls(read, field);
    return field;
  } catch (Error& error) {
    const std::string column = backquote_if_needed(plan_.target(read).name);
    const auto* of_value = dynamic_cast<const CastError*>(&error);
    error.add_place(of_value ? fmt::format("In row {}, column {}", rows_before_ + of_value->row() + 1, column)
                             : "In column " + column);
    throw;
  }

  const NextBatch next_batch_;
  const FieldPlan plan_;
  Importer importer_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t offset_ = 0;
  uint64_t rows_before_;
};

}  // namespace

int64_t choose_batch_rows(int64_t group_rows, int64_t group_bytes) {
  constexpr int64_t kBatchBytes = int64_t{4} << 20;
  const int64_t row_bytes = std::max<int64_t>(group_bytes / std::max<int64_t>(group_rows, 1), 1);
  return std::clamp<int64_t>(kBatchBytes / row_bytes, 1, FieldPlan::kChunkRows);
}

NextBatch batches_of(std::shared_ptr<arrow::RecordBatchReader> reader) {
  return [reader = std::move(reader)] { return unwrap(reader->Next()); };
}

std::unique_ptr<FormatReader> import_batches(NextBatch next_batch, FieldPlan plan, uint64_t first_row) {
  return std::make_unique<BatchReader>(std::move(next_batch), std::move(plan), first_row);
}

}  // namespace varve
