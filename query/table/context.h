// query/table/context.h: what one statement runs with.
//
// A copy shares the execution and the snapshot, so a subquery with SETTINGS of its own, or a view that reads another
// database, takes a copy and changes it. It must outlive the sources that were made with it.
#pragma once

#include <any>
#include <memory>
#include <string>

#include "config/settings.h"
#include "core/run/execution.h"
#include "expr/context.h"
#include "storage/catalog/transaction.h"

namespace varve {

class Table;
class Tables;
class TablesSnapshot;
using TablePtr = std::shared_ptr<Table>;

namespace ast {
struct TableName;
}

// What SET and USE change, and the next statement of the same client starts from.
struct Session {
  std::string database;
  Settings settings;
};

struct QueryContext {
  // Takes a snapshot of `tables`.
  QueryContext(Tables& tables, Execution& execution, Settings settings, FunctionContext functions);

  Tables& tables;
  Execution& execution;
  Settings settings;
  FunctionContext functions;  // Also holds the current database, the user and the macros.
  Session* session = nullptr;

  // Every name, definition and part that the statement reads comes from here.
  std::shared_ptr<const TablesSnapshot> snapshot;

  // Whatever a statement commits as DDL, it commits together with this. One that changes nothing commits nothing.
  Transaction ddl_record;
  std::any ddl_coordination;  // Passed from the distributed DDL queue to a replicated table.

  // For a statement that must see what it has just done or waited for.
  void renew_snapshot();

  // The name's database, or else the current one.
  const std::string& database_of(const ast::TableName& name) const;

  TablePtr find_table(const ast::TableName& name) const;  // Null if there is none.
  TablePtr table(const ast::TableName& name) const;       // Throws UNKNOWN_DATABASE or UNKNOWN_TABLE.
};

}  // namespace varve
