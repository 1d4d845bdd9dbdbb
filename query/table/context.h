// query/table/context.h: what one statement runs with.
//
// A copy shares the execution and the snapshot, so a subquery with SETTINGS of its own, or a view that reads another
// database, takes a copy and changes it. It must outlive the sources that were made with it.
#pragma once

#include <any>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/run/execution.h"
#include "expr/context.h"
#include "storage/catalog/transaction.h"

namespace varve {

class Rights;
class Table;
class Tables;
class TablesSnapshot;
struct QualifiedName;
using TablePtr = std::shared_ptr<Table>;

namespace ast {
struct TableName;
}

// What SET, USE and CREATE TEMPORARY TABLE change, and the next statement of the same client starts from.
struct Session {
  std::string database;
  Settings settings;

  // The hidden name of each in the catalog. Letting the pointer go drops the table.
  std::map<std::string, std::shared_ptr<const QualifiedName>> temporary_tables;
};

struct QueryContext {
  // Takes a snapshot of `tables`.
  QueryContext(Tables& tables, Execution& execution, Settings settings, FunctionContext functions);

  Tables& tables;
  Execution& execution;
  Settings settings;
  FunctionContext functions;  // Also holds the current database, the user and the macros.
  Session* session = nullptr;

  // What the statement's user may do; see query/access/rights.h. Null for the server's own work, which may do all.
  std::shared_ptr<const Rights> rights;

  // Every name, definition and part that the statement reads comes from here.
  std::shared_ptr<const TablesSnapshot> snapshot;

  // A materialized view reads the new rows in place of its source: any name of `hidden_table` gives `stand_in`.
  TablePtr hidden_table;
  TablePtr stand_in;

  // Tables that came with the request. A name without a database means one of these before any other.
  std::map<std::string, TablePtr> external_tables;

  // On a shard: the Distributed tables through which the statement came here, outermost first.
  std::vector<std::string> distributed_route;

  // Whatever a statement commits as DDL, it commits together with this. One that changes nothing commits nothing.
  Transaction ddl_record;
  std::any ddl_coordination;  // Passed from the distributed DDL queue to a replicated table.

  // For a statement that must see what it has just done or waited for.
  void renew_snapshot();

  // The name's database, or else the current one.
  const std::string& database_of(const ast::TableName& name) const;

  // Whether the name has no database and is that of one of the session's temporary tables, which then wins.
  bool is_temporary(const ast::TableName& name) const;

  TablePtr find_table(const ast::TableName& name) const;  // Null if there is none.
  TablePtr table(const ast::TableName& name) const;       // Throws UNKNOWN_DATABASE or UNKNOWN_TABLE.
};

}  // namespace varve
