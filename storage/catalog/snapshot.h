// storage/catalog/snapshot.h: every database, table and active part of a server, between two commits.
//
// Invariant: within a partition, active parts cover disjoint ranges of blocks, so each row is read once.
//
// Never changes once shared, and keeps its parts' files on disk. Snapshots share whatever a commit left alone.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/catalog/data_file.h"
#include "storage/catalog/part_name.h"

namespace varve {

struct ActivePart {
  PartName name;
  DataFilePtr file;
};

struct TableState {
  TableId id;
  std::string database;
  std::string name;
  std::shared_ptr<const std::string> definition;  // The same pointer for as long as it is unchanged.
  std::vector<ActivePart> parts;                  // Sorted by name.
  uint64_t next_block = 1;

  // The part of that name or the one that covers it; or null.
  const ActivePart* find_covering(const PartName& part) const;
};
using TableStatePtr = std::shared_ptr<const TableState>;

struct DatabaseState {
  std::string definition;
  std::map<std::string, TableId, std::less<>> tables;
};
using DatabaseStates = std::map<std::string, DatabaseState, std::less<>>;

struct CatalogSnapshot {
  std::shared_ptr<const DatabaseStates> databases = std::make_shared<DatabaseStates>();
  std::vector<TableStatePtr> tables;  // Sorted by id.

  // These give null if there is none.
  const DatabaseState* find_database(std::string_view name) const;
  TableStatePtr find_table(TableId id) const;
  TableStatePtr find_table(std::string_view database, std::string_view name) const;
};
using CatalogSnapshotPtr = std::shared_ptr<const CatalogSnapshot>;

// What an entry holds. Entries are not part of a snapshot: see Catalog::entries().
struct CatalogEntry {
  std::string value;
  DataFilePtr file;
};

}  // namespace varve
