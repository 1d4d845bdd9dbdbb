#include "formats/input/named_row.h"

#include "core/text/strings.h"

namespace varve {

std::optional<size_t> NamedRow::claim(std::string_view name) {
  const bool is_expected = expected_ < columns_.size() && columns_[expected_].name == name;
  const std::optional<size_t> column = is_expected ? expected_ : names_.find(name);
  if (!column) {
    unknown_ = unknown_.value_or(name);
    return std::nullopt;
  }
  if (filled_[*column]) {
    throw Error(ErrorCode::INCORRECT_DATA, "Two fields name column {}. Remove or rename one of them",
                backquote_if_needed(columns_[*column].name));
  }
  filled_[*column] = true;
  expected_ = *column + 1;
  return column;
}

const std::vector<size_t>& NamedRow::finish() {
  if (unknown_) names_.require_skippable(*unknown_, filled_);
  unfilled_.clear();
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (!filled_[column]) unfilled_.push_back(column);
  }
  filled_.assign(columns_.size(), false);
  unknown_.reset();
  expected_ = 0;
  return unfilled_;
}

}  // namespace varve
