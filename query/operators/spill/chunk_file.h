// query/operators/spill/chunk_file.h: chunks with the same columns in a scratch file, much as they lie in memory.
//
// Thread-safe.
#pragma once

#include <mutex>
#include <optional>

#include "core/vector/chunk.h"
#include "query/operators/spill/scratch_file.h"

namespace varve {

class ChunkFile {
 public:
  ScratchBlock write(const Chunk& chunk);
  Chunk read(const ScratchBlock& block) const;  // Flat vectors.

 private:
  void open_for(const Chunk& chunk);

  std::mutex opening_;
  std::optional<ScratchFile> file_;  // Most are never written to.
  std::vector<Type> types_;
};

}  // namespace varve
