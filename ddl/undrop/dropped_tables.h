// ddl/undrop/dropped_tables.h: the tables that DROP has removed and whose files the journal still keeps.
//
// Such a table is gone in every other way: its name is free, nothing runs for it, and a replica has left ZooKeeper.
// How long it is kept is up to whoever calls purge_dropped_tables().
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "query/table/tables.h"

namespace varve {

struct DroppedTable {
  TableId id;
  QualifiedName name;
  std::string engine;
  std::chrono::system_clock::time_point time;  // The same for all the tables of one statement.
};

// For the drops of one statement. It passes over hidden tables, and those that follow a source.
Tables::Rider keep_dropped_tables(const QueryContext& context);

std::vector<DroppedTable> list_dropped_tables(const Catalog& catalog);  // From old to new.

// The record that brings it back as it was. Throws UNKNOWN_TABLE if it has been purged.
Transaction undrop_record(const Catalog& catalog, const DroppedTable& table);

// Lets their files go.
void purge_dropped_tables(Catalog& catalog, const std::vector<DroppedTable>& tables);

}  // namespace varve
