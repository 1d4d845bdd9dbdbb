// formats/columnar/field_plan.h: which of a file's named fields fill which of the requested columns.
#pragma once

#include "formats/format.h"

namespace varve {

// One field's rows, in its column's type.
struct FieldValues {
  Vector values;
  Buffer nulls;  // Optional. The rows where the file has NULL.
};

class FieldPlan {
 public:
  static constexpr size_t kChunkRows = 4 * kVectorRows;

  struct Read {
    size_t field = 0;
    size_t column = 0;
  };

  // Names match as in a header of CSV. Hive's _col0, _col1 and so on go by position. Throws if they do not suit.
  FieldPlan(const std::vector<std::string>& field_names, const ReadRequest& request);

  const std::vector<Read>& reads() const { return reads_; }  // In the order of the fields.
  const Column& target(const Read& read) const { return columns_[read.column]; }

  // Throws a CastError if `field` has a NULL that the settings keep from its column.
  void check_nulls(const Read& read, const FieldValues& field) const;

  // The request's. A rejected row's `line` is its number.
  const decltype(ReadRequest::reject)& reject() const { return reject_; }

  // `fields` has an entry for each of reads().
  InputChunk assemble(std::vector<FieldValues> fields, size_t rows) const;

 private:
  const Columns columns_;
  const bool takes_null_as_default_;
  const decltype(ReadRequest::reject) reject_;
  std::vector<bool> has_default_;
  std::vector<bool> is_unused_;
  std::vector<Read> reads_;
  std::vector<size_t> unread_columns_;
};

}  // namespace varve
