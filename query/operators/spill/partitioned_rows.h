// query/operators/spill/partitioned_rows.h: rows on disk, divided by the hash of their keys.
//
// Equal keys land in the same partition of every object with the same depth, whether or not their types are Nullable.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "core/run/source.h"
#include "query/operators/spill/chunk_file.h"

namespace varve {

class PartitionedRows {
 public:
  static constexpr size_t kPartitions = 64;

  enum class Nulls : uint8_t {
    together,
    anywhere,  // A row with a NULL key matches no other, so such rows are spread evenly.
  };

  // A partition that is still too large is divided again with a greater `depth`, which hashes differently.
  PartitionedRows(std::vector<size_t> keys, Nulls nulls, size_t depth);

  // Thread-safe. A partition keeps its rows in the order in which they were added.
  void add(const Chunk& rows);

  // Adds all of `source` on all workers, in no order.
  void add_all(Source& source, const Execution& execution);

  // This object must outlive the source.
  SourcePtr read(size_t partition) const;

  size_t rows() const;
  size_t rows_in(size_t partition) const { return partitions_[partition].rows; }

 private:
  struct Partition {
    std::vector<ScratchBlock> blocks;
    size_t rows = 0;
  };

  std::array<std::vector<uint32_t>, kPartitions> divide(const Chunk& rows) const;

  const std::vector<size_t> keys_;
  const Nulls nulls_;
  const size_t depth_;
  ChunkFile file_;
  std::mutex mutex_;
  std::array<Partition, kPartitions> partitions_;
};

// Gathers one thread's chunks until they are worth dividing.
class PartitionWriter {
 public:
  PartitionWriter(PartitionedRows& target, size_t writers);

  void add(const Chunk& chunk);
  void flush();

 private:
  PartitionedRows& target_;
  const size_t most_bytes_;
  std::vector<Chunk> chunks_;
  size_t bytes_ = 0;
};

}  // namespace varve
