// query/table/engine_registry.h: the names that may follow ENGINE =. Filled before the tables load, and then only read.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "query/table/stored_table.h"

namespace varve {

class Database;
struct DatabaseToOpen;

// A table that is being created, or loaded as the server starts.
struct TableToOpen {
  Catalog& catalog;
  TableId id;
  std::string database;
  std::string name;
  const TableDefinition& definition;
};

struct TableEngine {
  std::string name;
  std::string summary;

  // Throws if the definition does not suit the engine. Changes nothing and starts nothing.
  std::function<std::shared_ptr<StoredTable>(const TableToOpen&)> open;
};

// Changes nothing, starts nothing and does not throw.
using DatabaseEngine = std::function<std::shared_ptr<Database>(const DatabaseToOpen&)>;

// A table function that a later folder provides. It is given the call with its arguments unbound.
using TableFunctionMaker = std::function<TablePtr(const ast::Function& call, const QueryContext&)>;

class EngineRegistry {
 public:
  void add(TableEngine engine);
  const TableEngine& get(std::string_view name) const;  // Throws UNKNOWN_STORAGE, with a suggestion.
  const std::map<std::string, TableEngine, std::less<>>& all() const { return engines_; }

  void add_database_engine(std::string name, DatabaseEngine engine);
  const DatabaseEngine* find_database_engine(std::string_view name) const;  // Null if there is none.

  void add_table_function(std::string name, TableFunctionMaker make) { functions_[std::move(name)] = std::move(make); }
  const std::map<std::string, TableFunctionMaker>& table_functions() const { return functions_; }

 private:
  std::map<std::string, TableFunctionMaker> functions_;
  std::map<std::string, DatabaseEngine, std::less<>> database_engines_;
  std::map<std::string, TableEngine, std::less<>> engines_;
};

}  // namespace varve
