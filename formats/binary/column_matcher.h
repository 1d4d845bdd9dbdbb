// formats/binary/column_matcher.h: from the typed columns that an input has to those that a ReadRequest wants.
#pragma once

#include <optional>
#include <vector>

#include "formats/format.h"
#include "formats/input/column_names.h"

namespace varve {

class ColumnMatcher {
 public:
  explicit ColumnMatcher(const ReadRequest& request);

  // For each wanted column, the position in the input of the one that fills it.
  using Sources = std::vector<std::optional<size_t>>;

  // Throws if a column is named twice, or if one that is not wanted may not be skipped.
  Sources by_name(const Columns& given) const;
  Sources by_position(const Columns& given) const;

  // Checks the values of `given`, which has just been read, and converts them. Its masks may be absent altogether.
  // `first_row` is the number of rows before it, for errors.
  InputChunk convert(const InputChunk& given, const Sources& sources, uint64_t first_row) const;

 private:
  Vector convert_column(const Vector& values, const Type& target) const;

  const TargetColumns columns_;
  const Settings& settings_;
  const ColumnNames names_;
};

}  // namespace varve
