// formats/input/column_names.h: which column a header's field or a JSON key names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/input/row_collector.h"

namespace varve {

// For the column at `position` that has no name of its own: c1 for the first.
std::string numbered_column_name(size_t position);

class ColumnNames {
 public:
  ColumnNames(const TargetColumns& columns, const Settings& settings);

  // The exact name; or else the only column that differs from it in no more than letter case, spaces, _ and -.
  std::optional<size_t> find(std::string_view name) const;

  // Throws unless the field `unknown` may be skipped in input that fills the columns marked in `filled`.
  void require_skippable(std::string_view unknown, const std::vector<bool>& filled) const;

 private:
  const TargetColumns& columns_;
  const Settings& settings_;
  std::map<std::string_view, size_t> by_name_;
  std::map<std::string, std::optional<size_t>> by_loose_name_;
};

}  // namespace varve
