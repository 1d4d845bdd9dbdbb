#include "query/operators/spill/chunk_file.h"

#include "query/operators/spill/chunk_image.h"

namespace varve {

ScratchBlock ChunkFile::write(const Chunk& chunk) {
  std::call_once(opened_, [&] {
    file_.emplace();
    for (const Vector& column : chunk.columns) types_.push_back(column.type());
  });
  std::string image;
  image.reserve(chunk.byte_size());
  append_chunk_image(chunk, image);
  return file_->write(image);
}

Chunk ChunkFile::read(const ScratchBlock& block) const { return ChunkImageReader(file_->read(block)).next(types_); }

}  // namespace varve
