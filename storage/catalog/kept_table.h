// storage/catalog/kept_table.h: a whole table as entries of the server, which keep its files after it is dropped.
//
//   PREFIX + the name of a part     Has the part's file.
//   PREFIX + "entry/" + KEY         One of the table's own entries.
//   PREFIX + "table/definition", PREFIX + "table/next block"
//
// Transaction::keep_parts() writes them, so they show the table exactly as its drop found it. Pure.
#pragma once

#include <map>
#include <string>

#include "storage/catalog/snapshot.h"
#include "storage/catalog/transaction.h"

namespace varve {

using EntriesByKey = std::map<std::string, CatalogEntry, std::less<>>;

// Puts all of those entries.
Transaction keep_table(const TableState& table, const EntriesByKey& own_entries, const std::string& prefix);

// Creates the table from `kept`, which are all the entries under `prefix`, and erases them.
Transaction put_table_back(TableId table, const std::string& database, const std::string& name,
                           const std::map<std::string, CatalogEntry>& kept, const std::string& prefix);

}  // namespace varve
