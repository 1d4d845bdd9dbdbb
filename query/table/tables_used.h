// query/table/tables_used.h: the tables that a statement looks up, also through views, for the query log.
#pragma once

#include <set>
#include <string>
#include <utility>

namespace varve {

// Collects what its thread looks up, for as long as it lives.
class TablesUsed {
 public:
  using Names = std::set<std::pair<std::string, std::string>>;  // Database and table.

  explicit TablesUsed(Names& names);
  TablesUsed(const TablesUsed&) = delete;
  TablesUsed& operator=(const TablesUsed&) = delete;
  ~TablesUsed();

  // Does nothing on a thread that has no collector.
  static void note(const std::string& database, const std::string& table);

 private:
  Names* const outer_;
};

}  // namespace varve
