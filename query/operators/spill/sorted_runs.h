// query/operators/spill/sorted_runs.h: the part of a sort that is on disk.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/sort.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/spill/chunk_file.h"

namespace varve {

class SortedRuns {
 public:
  // The last column of all rows is their position in the input, which decides between equal ones.
  SortedRuns(std::vector<SortKey> keys, const Execution& execution);

  // Thread-safe. `rows` are in the order of their positions. Only the first `most_rows` of their order are kept.
  void add(const Chunk& rows, size_t most_rows = SIZE_MAX);

  // All the rows in order, without their positions, in batches that fit in memory. Called once, after every add().
  ChunkGenerator merge();

 private:
  struct Run {
    std::vector<ScratchBlock> blocks;
    std::vector<Chunk> first_keys;  // Together, one row for each block.
    size_t largest_block = 0;       // In bytes.
  };
  class Merger;

  void append(Run& run, const Chunk& rows, Rows order, size_t block_bytes) const;
  std::vector<Run> take_runs_that_fit();

  std::vector<SortKey> keys_;  // The position is added when the first rows show which column it is.
  const Execution& execution_;
  std::shared_ptr<ChunkFile> file_ = std::make_shared<ChunkFile>();
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace varve
