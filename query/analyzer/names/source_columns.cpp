#include "query/analyzer/names/source_columns.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"

namespace varve::analyzer {

SourceColumns::SourceColumns(std::vector<SourceTable> tables, std::vector<SourceColumn> columns)
    : tables_(std::move(tables)), columns_(std::move(columns)) {
  positions_.reserve(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].is_redefined) positions_[columns_[i].name].push_back(i);
  }
}

std::vector<SourceColumns::Match> SourceColumns::find(std::span<const std::string> identifier) const {
  constexpr size_t kLongestQualifier = 2;
  std::vector<Match> matches;
  // A column's own name may hold dots, so the longest run of parts is tried first.
  for (size_t end = identifier.size(); end > 0; --end) {
    for (size_t begin = 0; begin < end && begin <= kLongestQualifier; ++begin) {
      const std::string name = join(identifier.subspan(begin, end - begin), ".");
      const SourceColumn* column = begin == 0 ? find_bare(name) : find_qualified(identifier.first(begin), name);
      if (column) matches.push_back({column, identifier.subspan(end), begin > 0});
    }
  }
  return matches;
}

bool SourceColumns::is_named(size_t table, std::span<const std::string> qualifier) const {
  if (table == SourceColumn::kNoTable) return false;
  const auto& [database, name, alias] = tables_[table];
  if (qualifier.size() == 2) return qualifier[0] == database && qualifier[1] == name;
  if (qualifier.size() != 1) return false;
  const auto has_alias = [&](const SourceTable& other) { return other.alias == qualifier[0]; };
  return qualifier[0] == alias || (qualifier[0] == name && std::none_of(tables_.begin(), tables_.end(), has_alias));
}

std::string SourceColumns::result_name(const SourceColumn& column) const {
  if (column.table == SourceColumn::kNoTable || (column.table == 0 && tables_.size() <= 2)) return column.name;
  const SourceTable& table = tables_[column.table];
  const std::string& qualifier = table.alias.empty() ? table.name : table.alias;
  for (const size_t position : positions_of(column.name)) {
    const size_t other = columns_[position].table;
    if (other != column.table && other != SourceColumn::kNoTable && !qualifier.empty())
      return qualifier + "." + column.name;
  }
  return column.name;
}

const std::vector<size_t>& SourceColumns::positions_of(const std::string& name) const {
  static const std::vector<size_t> kNone;
  const auto found = positions_.find(name);
  return found == positions_.end() ? kNone : found->second;
}

// As in ClickHouse, the left of two tables wins, and among more the name must be unique.
const SourceColumn* SourceColumns::find_bare(const std::string& name) const {
  const SourceColumn* found = nullptr;
  for (const size_t position : positions_of(name)) {
    const SourceColumn& column = columns_[position];
    if (column.needs_qualifier) continue;
    if (!found) found = &column;
    if (tables_.size() > 2 && column.table != found->table && found->table != SourceColumn::kNoTable &&
        !column.yields) {
      throw Error(ErrorCode::AMBIGUOUS_IDENTIFIER,
                  "More than one of the joined tables has a column {}. Put the table's name or alias before it.",
                  backquote(name));
    }
  }
  return found;
}

const SourceColumn* SourceColumns::find_qualified(std::span<const std::string> qualifier,
                                                  const std::string& name) const {
  for (const size_t position : positions_of(name)) {
    if (is_named(columns_[position].table, qualifier)) return &columns_[position];
  }
  return nullptr;
}

}  // namespace varve::analyzer
