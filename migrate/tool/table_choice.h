// migrate/tool/table_choice.h: the tables that --database, --tables-list and --filter choose, as in Dumpling.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "migrate/mysql/table_filter.h"
#include "migrate/tool/command.h"

namespace varve {

struct SourceTable {
  std::string database;
  std::string table;

  std::string text() const { return database + '.' + table; }
  auto operator<=>(const SourceTable&) const = default;
};

// The items of an option that may be repeated, and may hold several between commas.
std::vector<std::string> listed_items(const Arguments& arguments, const std::string& option);

class TableChoice {
 public:
  // `filter_letter` is the short form of --filter, if that is free.
  static std::vector<Option> options(char filter_letter);
  explicit TableChoice(const Arguments& arguments);  // Throws UsageError.

  // MySQL's own databases count only if they are named.
  bool may_accept(const std::string& database) const;
  bool accepts(const SourceTable& table) const;

  // Throws UNKNOWN_TABLE if `chosen` is empty, or lacks a table or a database that was named.
  void require_found(const std::set<SourceTable>& chosen, std::string_view place) const;

 private:
  std::set<std::string> databases_;
  std::set<SourceTable> tables_;
  mysql::TableFilter filter_;
};

}  // namespace varve
