// storage/encoding/block.h: the unit in which a part file is read, checksummed and compressed.
//
// A block's checksum is kept by whatever points at it, so a block in the wrong place fails like a damaged one.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/bytes.h"
#include "core/memory/buffer.h"
#include "storage/encoding/codec.h"

struct XXH3_state_s;

namespace varve {

struct BlockRef {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;

  uint64_t end() const { return offset + size; }
};

// Blocks that lie one after another. Their offsets count from the start of `bytes`.
struct BlockRun {
  std::string bytes;
  std::vector<BlockRef> blocks;
};

// Appends blocks of one kind of content to a run.
class BlockWriter {
 public:
  BlockWriter(Codec codec, BlockRun& run) : codec_(codec), run_(run) {}

  void add(std::string_view content);

  // About how many bytes add() would take.
  size_t stored_size(std::string_view content);

 private:
  bool compress(std::string_view content);

  Codec codec_;
  BlockRun& run_;
  std::string compressed_;
  size_t blocks_to_skip_ = 0;  // After one block that does not shrink, its neighbours are not worth trying.
};

// The content of the block whose bytes are `stored`.
Buffer open_block(const Buffer& stored, const BlockRef& block);

// The content of a segment's blocks, by number.
class BlockSource {
 public:
  virtual ~BlockSource() = default;
  virtual size_t count() const = 0;
  virtual Buffer read(size_t block) = 0;
};

uint64_t checksum_of(std::string_view bytes);

// checksum_of() all the bytes that it is given.
class RunningChecksum {
 public:
  RunningChecksum();

  void add(std::string_view bytes);
  uint64_t value() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

// Throws CORRUPTED_DATA. `fault` reads as "a run is too long".
[[noreturn]] void fail_damaged(std::string_view fault);

inline void require_intact(bool condition, std::string_view fault) {
  if (!condition) fail_damaged(fault);
}

}  // namespace varve
