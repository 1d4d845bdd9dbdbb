// query/table/reserved_names.h: the prefixes of the table names that the server gives and a user cannot.
#pragma once

#include <string>
#include <string_view>

namespace varve {

inline constexpr std::string_view kUnfinishedPrefix = ".unfinished.";  // CREATE ... AS SELECT is filling it.
inline constexpr std::string_view kInnerPrefix = ".inner.";            // It holds a materialized view's rows.
inline constexpr std::string_view kDetachedPrefix = ".detached.";
inline constexpr std::string_view kTemporaryPrefix = ".temporary.";
inline constexpr std::string_view kArrivingPrefix = ".arriving.";  // A database engine is copying it from its source.

// No listing shows such a table.
inline bool is_hidden_name(std::string_view name) {
  return name.starts_with(kDetachedPrefix) || name.starts_with(kTemporaryPrefix) || name.starts_with(kArrivingPrefix);
}

// An inner table keeps its name while its view is detached.
inline std::string inner_table_name(std::string_view view) {
  if (view.starts_with(kDetachedPrefix)) view.remove_prefix(kDetachedPrefix.size());
  return std::string(kInnerPrefix).append(view);
}

}  // namespace varve
