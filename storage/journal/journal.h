// storage/journal/journal.h: a checksummed log of opaque records, kept in two files with the same bytes.
//
// The first record of a generation is a snapshot, which stands for everything before it. A record is synced to the
// first copy before a byte of it goes to the second. So a crash can tear only the last record, and only where the
// second copy is no longer than the readable records; anything else that neither copy can give is damage.
//
// Not thread-safe.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/file_system.h"

namespace varve {

struct JournalOptions {
  uint64_t min_fold_bytes = 4 << 20;  // A journal shorter than this is not worth folding.
  uint64_t reserve_bytes = 1 << 20;   // Given up on a full disk, so that a DROP can still be recorded.
};

class Journal {
 public:
  struct Contents {
    std::vector<std::string> records;  // The snapshot first. None in a new folder.
    std::string damage;                // Empty, or why later records are missing from `records`.
  };

  Journal(FileSystem& files, std::string directory, JournalOptions options = {});

  // Changes no file. Call it once, first. Throws if a newer release wrote the journal.
  Contents read();

  // Starts a new generation, which ends every doubt about the old one.
  void fold(std::string_view snapshot);

  // Durable once it returns. If it throws, the record may or may not be there until the next fold().
  // Requires is_open().
  void append(std::string_view record);

  // False at first, and after any failure, until a fold() succeeds.
  bool is_open() const { return copies_[0] != nullptr; }

  // False while there is no room for the reserve. Whatever is written then uses up the space that a DROP needs.
  bool restore_reserve();

  // Copies the files that read() found damaged into `directory`, since the next fold() removes them.
  void keep_copies_in(const std::string& directory) const;

  // Whether the records have outgrown their snapshot.
  bool wants_fold() const;

 private:
  using Copies = std::array<std::unique_ptr<WritableFile>, 2>;

  std::string path(size_t copy) const;
  std::string reserve_path() const;
  std::string read_copy(size_t copy) const;
  Copies start_generation(std::string_view snapshot);
  void remove_other_generations();
  void give_up_reserve();

  FileSystem& files_;
  const std::string directory_;
  const JournalOptions options_;
  uint64_t generation_ = 0;
  uint64_t snapshot_bytes_ = 0;
  Copies copies_;
  uint64_t reserved_bytes_ = 0;
};

}  // namespace varve
