// storage/part/file_check.h: checks every byte of one part file against its checksums, a piece at a time.
//
// It keeps no file open, so it may pause for any time between pieces. Not thread-safe.
#pragma once

#include <cstdint>
#include <optional>

#include "storage/part/directory.h"

namespace varve {

class Error;

// Whether a failure to read a part says something about its file. A lack of memory or descriptors does not.
bool shows_damage(const Error& error);

class FileCheck {
 public:
  static constexpr uint64_t kPieceBytes = uint64_t{1} << 20;

  // Returns how many bytes it read. Throws at the first sign of damage.
  uint64_t read_next_piece(const ReadableFile& file);

  bool is_done() const { return directory_ && offset_ == directory_->body_bytes; }
  uint64_t checksum() const { return directory_->footer.checksum; }  // Requires is_done().

 private:
  std::optional<PartDirectory> directory_;
  uint64_t offset_ = 0;
  RunningChecksum body_;
};

}  // namespace varve
