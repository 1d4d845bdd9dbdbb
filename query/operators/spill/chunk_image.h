// query/operators/spill/chunk_image.h: a chunk as bytes, much as it lies in memory, for scratch files and other nodes.
#pragma once

#include <span>
#include <string>

#include "core/vector/chunk.h"

namespace varve {

// Requires that the size of `image` is a multiple of 16, and leaves it so.
void append_chunk_image(const Chunk& chunk, std::string& image);

// Reads images that lie one after another. The vectors are flat, and use the buffer in place.
class ChunkImageReader {
 public:
  explicit ChunkImageReader(Buffer images) : images_(std::move(images)) {}

  bool at_end() const { return offset_ == images_.size(); }

  // These throw CANNOT_READ_ALL_DATA if the bytes end too soon, and INCORRECT_DATA if they are no image.
  Chunk next(std::span<const Type> types);
  std::vector<Chunk> rest(std::span<const Type> types);

 private:
  Vector vector(const Type& type, size_t rows);
  Vector values(const Type& type, size_t rows);
  Vector strings(const Type& type, size_t rows);
  uint64_t number();
  Buffer section(size_t bytes);

  const Buffer images_;
  size_t offset_ = 0;
};

}  // namespace varve
