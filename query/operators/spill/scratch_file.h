// query/operators/spill/scratch_file.h: blocks of bytes that a statement keeps on disk while its memory is short.
//
// The file has no name, so it goes with this object or with the process. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/memory/buffer.h"

namespace varve {

struct ScratchBlock {
  uint64_t offset = 0;
  uint32_t stored_bytes = 0;
  uint32_t bytes = 0;
  uint64_t checksum = 0;
};

class ScratchFile {
 public:
  ScratchFile();  // In the spill folder of the calling thread's budget.
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // Throws NOT_ENOUGH_SPACE while the disk still has some room, which is for INSERTs.
  ScratchBlock write(std::string_view bytes);
  Buffer read(const ScratchBlock& block) const;

 private:
  void require_free_space() const;
  [[noreturn]] void fail(std::string_view action) const;

  const std::string folder_;
  int descriptor_ = -1;
  std::atomic<uint64_t> size_ = 0;
};

}  // namespace varve
