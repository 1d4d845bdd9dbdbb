// storage/catalog/data_file.h: the file of one part, named by a random id, and how long it stays on disk.
//
// A new file is ID.tmp, and becomes ID.part just before the first record that names it is written. When the last
// pointer goes, the file is removed unless the journal names it. So holding a pointer is all that a reader needs.
//
// A part with overlays is a stack of files. One DataFile stands for the stack, and keeps all of them.
//
// Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/catalog/random_id.h"

namespace varve {

class DamageWatch;
class FileSystem;
class Part;

class DataFile : public std::enable_shared_from_this<DataFile> {
 public:
  static constexpr std::string_view kTemporarySuffix = ".tmp";
  static constexpr std::string_view kPublishedSuffix = ".part";

  // Worth leaving unsynced: files of at most this size, if a commit has at most so many.
  static constexpr uint64_t kMaxUnsyncedBytes = 8 << 10;
  static constexpr size_t kMaxUnsyncedFiles = 4;

  // Catalog::new_file() makes these. `files` must outlive it.
  DataFile(FileSystem& files, const std::string& directory, RandomId id, bool is_published,
           std::shared_ptr<DamageWatch> watch);
  explicit DataFile(std::vector<std::shared_ptr<DataFile>> layers);  // A stack, whose id and path are its last file's.
  ~DataFile();

  // This part with one more overlay, and without those that it hides entirely. Throws unless the overlay fits.
  std::shared_ptr<DataFile> with_overlay(const std::shared_ptr<DataFile>& overlay);

  // The single files: the part's own, and then its overlays from old to new.
  std::vector<std::shared_ptr<DataFile>> layers();

  const RandomId& id() const { return id_; }

  // Where to write it, or read its bytes. It changes once, in the first commit that names the file.
  std::string path() const;

  // For a small new file, in place of a sync: the journal will carry its bytes. See carried_files.h.
  void leave_unsynced() { is_unsynced_ = true; }

  // Opens the file at the first call, and again after its path has changed. Throws if it is missing or damaged.
  std::shared_ptr<const Part> part() const;

  // A read that shows damage makes a file suspect, and check() then decides. A stack is as bad as its worst file.
  enum class Health : uint8_t { sound, suspect, damaged };
  Health health() const;
  void suspect() const;

  // Reads all of it from the disk. Returns what is wrong, or nothing. A failure that may pass is thrown.
  std::string check(const std::function<void()>& between_pieces = {});

 private:
  friend class CarriedFiles;
  friend class Catalog;
  friend class CatalogState;

  bool publish();  // False if it was published already.
  std::string path_locked() const;
  std::string find_damage(const std::function<void()>& between_pieces) const;

  FileSystem& files_;
  const RandomId id_;
  const std::string stem_;
  const std::shared_ptr<DamageWatch> watch_;
  const std::vector<std::shared_ptr<DataFile>> layers_;  // Empty unless it is a stack.
  mutable std::mutex mutex_;
  bool is_published_;
  mutable std::shared_ptr<const Part> part_;
  mutable std::atomic<Health> health_ = Health::sound;
  std::atomic<bool> is_unsynced_ = false;
  std::atomic<bool> must_stay_;  // The journal on disk names it, or might.
  size_t mentions_ = 0;          // By the catalog's parts and entries. Only a commit touches it.
};
using DataFilePtr = std::shared_ptr<DataFile>;

}  // namespace varve
