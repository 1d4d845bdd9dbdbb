// storage/catalog/state.h: all that the journal's records add up to, and which files it has no more use for.
//
// Invariant: a published file is let go only when the journal on disk agrees that nothing names it.
//
// Not thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/catalog/apply.h"

namespace varve {

class CatalogState {
 public:
  using Entries = std::map<std::string, CatalogEntry, std::less<>>;

  const CatalogSnapshotPtr& snapshot() const { return snapshot_; }
  const Entries& entries(TableId scope) const;

  // `applied` is what `transaction` makes of snapshot().
  void install(const Transaction& transaction, const AppliedTransaction& applied);

  // For a file that has been published for a commit, whatever becomes of that.
  void watch(DataFilePtr file) { watched_.push_back(std::move(file)); }

  // Call when the journal on disk equals this state. Unused files are then removed as their last readers finish.
  void release_unused_files();

  // Builds this state from nothing. It also names the unused files that are still on disk, for recovery to remove.
  Transaction as_transaction();

 private:
  void keep(const TableState& table, const std::string& prefix);
  void change_entries(const Transaction::Change& change);
  static void add_mention(const DataFilePtr& file);
  void forget_mention(const DataFilePtr& file);

  CatalogSnapshotPtr snapshot_ = std::make_shared<CatalogSnapshot>();
  std::map<TableId, Entries> entries_;
  std::vector<DataFilePtr> watched_;               // Those that may have become unused since the last release.
  std::vector<std::weak_ptr<DataFile>> released_;  // Readers may still hold them.
};

}  // namespace varve
