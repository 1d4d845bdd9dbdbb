// storage/catalog/apply.h: what a transaction does to a snapshot. A pure function, shared by commits and recovery.
#pragma once

#include <vector>

#include "storage/catalog/snapshot.h"
#include "storage/catalog/transaction.h"

namespace varve {

struct AppliedTransaction {
  CatalogSnapshotPtr snapshot;
  std::vector<DataFilePtr> added_files;  // Of the parts that appeared, and of those that disappeared.
  std::vector<DataFilePtr> removed_files;
  std::vector<TableState> kept_tables;  // What each keep_parts change found, in order.
};

// Throws if a change cannot be made. Of changes to entries it checks only that their table exists.
AppliedTransaction apply_transaction(const CatalogSnapshot& base, const Transaction& transaction);

}  // namespace varve
