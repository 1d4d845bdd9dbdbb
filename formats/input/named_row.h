// formats/input/named_row.h: follows which columns the names of one header, object or schema fill.
#pragma once

#include "formats/input/column_names.h"

namespace varve {

class NamedRow {
 public:
  NamedRow(const TargetColumns& columns, const ColumnNames& names)
      : columns_(columns), names_(names), filled_(columns.size()) {}

  // The column of the next field, if it has one. Throws if that is already filled. `name` must live until finish().
  std::optional<size_t> claim(std::string_view name);

  // Throws if a field had no column and may not be skipped. Returns the columns that are not filled, and starts anew.
  const std::vector<size_t>& finish();

 private:
  const TargetColumns& columns_;
  const ColumnNames& names_;
  std::vector<bool> filled_;
  std::vector<size_t> unfilled_;
  std::optional<std::string_view> unknown_;
  size_t expected_ = 0;  // Fields mostly come in the columns' order.
};

}  // namespace varve
