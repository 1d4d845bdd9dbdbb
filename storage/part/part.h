// storage/part/part.h: one immutable file of sorted rows of one partition. docs/part-format.md gives the layout.
//
// Opening reads only the footer. The rest of the index is read when first needed and then kept. All parts share a
// bounded number of file descriptors, so the file must stay at its path for as long as the Part is read.
//
// Damage throws CORRUPTED_DATA with the path. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/io/file_system.h"
#include "storage/part/partition.h"

namespace varve {

inline constexpr uint32_t kPartFormatVersion = 1;

struct PartColumn {
  uint32_t id = 0;
  std::string name;  // The name and type that it had when the part was written.
  std::string type_name;
  uint64_t stored_bytes = 0;
  uint64_t plain_bytes = 0;  // Before encoding.
};

struct PartFooter {
  uint32_t format_version = kPartFormatVersion;
  std::string table_id;
  Partition partition;
  std::string origin;  // The attempt or the inputs that the part came from. See origin.h.
  std::vector<PartColumn> columns;
  uint64_t rows = 0;
  uint64_t granules = 0;
  std::string first_key;  // The elements of the sorting key, each written by write_binary().
  std::string last_key;
  bool keys_are_unique = false;  // Never set for a table that keeps all its rows.
  int64_t expired_at = 0;        // The TTL time of the merge that wrote it, if anything expired in that merge.
  bool is_overlay = false;
  uint64_t deleted_rows = 0;  // Those of `rows` that an overlay has deleted.

  uint64_t file_bytes = 0;
  uint64_t checksum = 0;  // Stands for the whole file: equal files have equal checksums, and verify() checks it.

  bool has_column(uint32_t id) const;
};

class PartReader;

// Called when a read of a file shows damage. Returns sentences to end the error with.
using DamageHandler = std::function<std::string()>;

class Part {
 public:
  // `files` must outlive the part.
  static std::shared_ptr<const Part> open(FileSystem& files, std::string path, DamageHandler on_damage = {});

  // One part, from its own file and then its overlays, old to new. Its footer has their newest columns, the sum of
  // their sizes, and the checksum of the last.
  static std::shared_ptr<const Part> stack(std::vector<std::shared_ptr<const Part>> layers);

  explicit Part(std::unique_ptr<const PartReader> reader);
  ~Part();

  const std::string& path() const;
  const PartFooter& footer() const;
  uint64_t rows() const { return footer().rows; }
  uint64_t live_rows() const { return rows() - footer().deleted_rows; }

  // Reads the whole file and checks it against footer().checksum.
  void verify() const;

  const PartReader& reader() const { return *reader_; }

 private:
  std::unique_ptr<const PartReader> reader_;
};
using PartPtr = std::shared_ptr<const Part>;

// Where new parts go. A writer syncs each file, but not its directory. If it throws, it removes the files it made.
struct PartTarget {
  FileSystem& files;
  std::function<std::string()> new_path;  // Called once for each part, by one thread at a time.
  std::string origin;
  uint64_t max_unsynced_bytes = 0;  // A file of at most this size is not synced. See DataFile::leave_unsynced().
};

}  // namespace varve
