#include "query/operators/spill/chunk_file.h"

#include "query/operators/spill/chunk_image.h"

namespace varve {

// Not std::call_once: after an exception, its other callers can wait for ever.
void ChunkFile::open_for(const Chunk& chunk) {
  const std::lock_guard lock(opening_);
  if (file_) return;
  file_.emplace();
  for (const Vector& column : chunk.columns) types_.push_back(column.type());
}

ScratchBlock ChunkFile::write(const Chunk& chunk) {
  open_for(chunk);
  std::string image;
  image.reserve(chunk.byte_size());
  append_chunk_image(chunk, image);
  return file_->write(image);
}

Chunk ChunkFile::read(const ScratchBlock& block) const { return ChunkImageReader(file_->read(block)).next(types_); }

}  // namespace varve
