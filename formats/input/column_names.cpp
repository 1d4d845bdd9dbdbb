#include "formats/input/column_names.h"

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

std::string loose_name(std::string_view name) {
  std::string loose = to_lower(trim(name));
  const size_t start = std::min(loose.find_first_not_of('_'), loose.size());  // _id is not id.
  const auto is_joint = [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; };
  loose.erase(std::remove_if(loose.begin() + start, loose.end(), is_joint), loose.end());
  return loose;
}

}  // namespace

std::string numbered_column_name(size_t position) { return fmt::format("c{}", position + 1); }

ColumnNames::ColumnNames(const TargetColumns& columns, const Settings& settings)
    : columns_(columns), settings_(settings) {
  for (size_t i = 0; i < columns.size(); ++i) {
    by_name_.emplace(columns[i].name, i);
    const auto [entry, is_new] = by_loose_name_.emplace(loose_name(columns[i].name), i);
    if (!is_new) entry->second.reset();
  }
}

std::optional<size_t> ColumnNames::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  const auto loose = by_loose_name_.find(loose_name(name));
  return loose == by_loose_name_.end() ? std::nullopt : loose->second;
}

void ColumnNames::require_skippable(std::string_view unknown, const std::vector<bool>& filled) const {
  if (!settings_.input_format_skip_unknown_fields) {
    throw Error(ErrorCode::INCORRECT_DATA,
                "The field {} is not a column. Correct its name, or set input_format_skip_unknown_fields = 1",
                quote_excerpt(unknown));
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (filled[i] || columns_[i].has_default) continue;
    throw Error(
        ErrorCode::INCORRECT_DATA,
        "The field {} is not a column, and column {} gets no value and has no DEFAULT. Correct the field's name, "
        "or list the columns to fill, as in INSERT INTO t (a, b)",
        quote_excerpt(unknown), backquote_if_needed(columns_[i].name));
  }
}

}  // namespace varve
