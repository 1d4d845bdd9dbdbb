// storage/catalog/carried_files.h: small parts that are durable because the journal has their bytes.
//
// Such a file and its name are never synced, which spares its commit two syncs of four. Most are soon merged away. The
// oldest of the others are settled: written again and synced, after which the journal drops their bytes.
//
// Invariant: every unsynced file that the journal names has its bytes in the same generation, and in no later record.
//
// Thread-safe.
#pragma once

#include <list>
#include <mutex>
#include <string>

#include "storage/catalog/transaction.h"

namespace varve {

class CarriedFiles {
 public:
  CarriedFiles(FileSystem& files, std::string directory) : files_(files), directory_(std::move(directory)) {}

  // At start, once `history` is installed. Puts back the files that a crash has torn or lost.
  void recover(const Transaction& history);

  // For an unsynced file that has just been published.
  void carry(const DataFilePtr& file);

  // The changes that the journal must take before any later transaction.
  std::string take_news();

  // Adds all that a new generation of the journal must carry.
  void add_to_snapshot(Transaction& snapshot);

  // A file that cannot be settled stays carried, so these do not throw.
  void settle_some();  // Only if there are many, or one is torn.
  void settle_all();

 private:
  struct Carried {
    std::weak_ptr<DataFile> file;
    std::string bytes;
    bool is_torn = false;  // The disk refused to take it back at the start.
    bool is_settling = false;
  };
  using List = std::list<Carried>;

  bool restore(const DataFile& file, const std::string& bytes);  // False if that fails.
  void settle_oldest(size_t kept_bytes, size_t most);
  void write_synced(const DataFile& file, const std::string& bytes);

  // These require mutex_.
  List::iterator newest_within(size_t bytes);  // The first of them.
  void forget_unused();
  void add_news(const DataFilePtr& file, std::string bytes);

  FileSystem& files_;
  const std::string directory_;
  std::mutex mutex_;
  List carried_;  // Oldest first.
  std::string news_;
};

}  // namespace varve
