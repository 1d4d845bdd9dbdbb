// storage/catalog/catalog.h: a server's data folder, and the one place where anything in it is committed.
//
// Commits that wait at the same time share one write to the journal. The catalog has no thread: one of the waiting
// callers does the work for all. docs/storage.md describes the folder and its recovery.
//
// Thread-safe.
#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "storage/catalog/snapshot.h"
#include "storage/catalog/transaction.h"
#include "storage/journal/journal.h"

namespace varve {

class CarriedFiles;
class CatalogState;
class Error;

enum class Durability : uint8_t {
  synced,
  deferred,  // Visible at once and in order, but durable only with the next synced commit, or at a clean stop.
};

class Catalog {
 public:
  // Creates or recovers `directory`, and locks it. Throws if another server holds it.
  Catalog(FileSystem& files, const std::string& directory, JournalOptions options = {});
  ~Catalog();

  FileSystem& files() const { return files_; }

  DamageWatch& damage_watch() const { return *damage_watch_; }

  // The folder of the files that recovery could not account for. See lost_journal.h.
  std::string strays_directory() const { return directory_ + "/detached"; }

  // Empty, or why a damaged journal could not even be replaced. Then no file is touched and every commit throws.
  const std::string& damage() const { return damage_; }

  CatalogSnapshotPtr snapshot() const;

  std::optional<CatalogEntry> entry(TableId scope, std::string_view key) const;
  std::map<std::string, CatalogEntry> entries(TableId scope, std::string_view prefix = {}) const;

  // A place for a new part. Write to its path() and sync it before it goes into a transaction.
  DataFilePtr new_file() const;

  // Moves a stray back among the parts; sync that folder next. If no commit names it, a start sets it aside again.
  DataFilePtr take_back_stray(RandomId id) const;
  const std::string& parts_directory() const { return parts_directory_; }
  std::timed_mutex& strays_mutex() { return strays_mutex_; }  // Held by the statement that takes them back.

  // If it throws, nothing has changed; only after UNKNOWN_STATUS_OF_INSERT may a restart show the changes after all.
  // An empty transaction makes the deferred ones durable.
  void commit(const Transaction& transaction, Durability durability = Durability::synced);

 private:
  struct Waiter;

  void recover();
  void start_afresh(const std::string& damage, const std::map<RandomId, DataFilePtr>& known);
  void require_room_for(const Transaction& transaction);
  void tidy_files(const std::map<RandomId, DataFilePtr>& known);
  void commit_group(const std::vector<Waiter*>& group);
  void publish_files(const Transaction& transaction);
  void sync_names();
  void write_durably(const std::string& transactions);
  void settle_failed_write(const Error& cause);
  void fold();

  FileSystem& files_;
  const std::string directory_;
  const std::string parts_directory_;
  const std::shared_ptr<DamageWatch> damage_watch_;
  std::unique_ptr<FileLock> lock_;
  std::string damage_;
  std::timed_mutex strays_mutex_;
  std::shared_ptr<CarriedFiles> carried_;

  mutable std::mutex mutex_;  // Guards the queue, and every change to the state.
  std::condition_variable group_done_;
  std::vector<Waiter*> queue_;
  bool has_leader_ = false;
  std::unique_ptr<CatalogState> state_;

  // Used only by the caller that leads a group.
  Journal journal_;
  std::string deferred_;  // Transactions that are visible and not yet written.
  bool has_unsynced_names_ = false;
};

}  // namespace varve
