// The blocks of all runs are read in the order of their first keys, many at a time, and sorted together with what was
// left over. The rows before the next block's first key are then final. At most one block of each run is left over.
#include "query/operators/spill/sorted_runs.h"

#include <algorithm>
#include <numeric>

#include "core/memory/budget.h"
#include "query/operators/shapes/materialize.h"
#include "query/operators/sort.h"

namespace varve {
namespace {

constexpr size_t kBlocksInRun = 256;
constexpr size_t kSmallestBlock = 16 << 10;
constexpr size_t kLargestBlock = 256 << 10;

// A batch is held about four times while it is sorted, and whatever reads the result needs memory too.
size_t batch_bytes() { return std::min<size_t>(available_memory() / 16, 64 << 20); }

// The columns of `keys`, side by side.
Chunk key_columns(const Chunk& rows, std::span<const SortKey> keys) {
  Chunk picked{.rows = rows.rows};
  for (const SortKey& key : keys) picked.columns.push_back(rows.columns[key.column]);
  return picked;
}

std::vector<SortKey> renumbered(std::vector<SortKey> keys) {
  for (size_t i = 0; i < keys.size(); ++i) keys[i].column = i;
  return keys;
}

}  // namespace

class SortedRuns::Merger {
 public:
  Merger(const SortedRuns& owner, const std::vector<Run>& runs)
      : keys_(owner.keys_), own_keys_(renumbered(keys_)), file_(owner.file_), execution_(owner.execution_) {
    std::vector<ScratchBlock> blocks;
    std::vector<Chunk> first_keys;
    for (const Run& run : runs) {
      blocks.insert(blocks.end(), run.blocks.begin(), run.blocks.end());
      first_keys.insert(first_keys.end(), run.first_keys.begin(), run.first_keys.end());
    }
    const Chunk unsorted = concatenate(first_keys);
    const std::vector<uint32_t> order = sort_rows(unsorted.columns, unsorted.rows, own_keys_);
    first_keys_ = unsorted.take(order);
    for (const uint32_t block : order) blocks_.push_back(blocks[block]);
  }

  std::optional<Chunk> next() {
    if (next_block_ == blocks_.size()) return std::nullopt;
    const Chunk rows = concatenate(read_batch());
    const std::vector<uint32_t> order = sort_in_parallel(rows, keys_, execution_);
    const size_t final_rows = count_final(key_columns(rows, keys_), order);
    left_over_ = detach(rows.take(Rows(order).subspan(final_rows)));
    return rows.take(Rows(order).first(final_rows));
  }

 private:
  std::vector<Chunk> read_batch() {
    const size_t first = next_block_;
    const size_t most_bytes = batch_bytes();
    size_t bytes = 0;
    do {
      bytes += blocks_[next_block_++].bytes;
    } while (next_block_ < blocks_.size() && bytes < most_bytes);

    std::vector<Chunk> chunks(next_block_ - first);
    execution_.for_each(chunks.size(), [&](size_t, size_t i) { chunks[i] = file_->read(blocks_[first + i]); });
    if (left_over_.rows > 0) chunks.push_back(std::move(left_over_));
    return chunks;
  }

  size_t count_final(const Chunk& keys, Rows order) const {
    if (next_block_ == blocks_.size()) return order.size();
    const auto is_final = [&](uint32_t row) {
      return compare_rows(keys.columns, row, first_keys_.columns, next_block_, own_keys_) < 0;
    };
    return std::ranges::partition_point(order, is_final) - order.begin();
  }

  const std::vector<SortKey> keys_;
  const std::vector<SortKey> own_keys_;
  const std::shared_ptr<ChunkFile> file_;
  const Execution& execution_;
  std::vector<ScratchBlock> blocks_;
  Chunk first_keys_;
  size_t next_block_ = 0;
  Chunk left_over_;
};

SortedRuns::SortedRuns(std::vector<SortKey> keys, const Execution& execution)
    : keys_(std::move(keys)), execution_(execution) {}

void SortedRuns::add(const Chunk& rows, size_t most_rows) {
  const size_t position = rows.columns.size() - 1;
  if (const std::lock_guard lock(mutex_); keys_.empty() || keys_.back().column != position) keys_.push_back({position});

  const std::vector<uint32_t> order = sort_rows(rows.columns, rows.rows, std::span(keys_).first(keys_.size() - 1));
  const size_t block_bytes = std::clamp(rows.byte_size() / kBlocksInRun, kSmallestBlock, kLargestBlock);
  Run run;
  append(run, rows, Rows(order).first(std::min(most_rows, order.size())), block_bytes);

  const std::lock_guard lock(mutex_);
  runs_.push_back(std::move(run));
}

void SortedRuns::append(Run& run, const Chunk& rows, Rows order, size_t block_bytes) const {
  const size_t block_rows = std::max<size_t>(1, block_bytes * rows.rows / rows.byte_size());
  const Chunk keys = key_columns(rows, keys_);
  std::vector<uint32_t> first_rows;
  for (size_t start = 0; start < order.size(); start += block_rows) {
    execution_.check();
    run.blocks.push_back(file_->write(rows.take(order.subspan(start, std::min(block_rows, order.size() - start)))));
    run.largest_block = std::max<size_t>(run.largest_block, run.blocks.back().bytes);
    first_rows.push_back(order[start]);
  }
  run.first_keys.push_back(detach(keys.take(first_rows)));
}

// The oldest runs, as many as can each leave a block over.
std::vector<SortedRuns::Run> SortedRuns::take_runs_that_fit() {
  constexpr size_t kFewestMerged = 8;
  const size_t most_bytes = batch_bytes();
  size_t count = 0;
  for (size_t bytes = 0; count < runs_.size() && (count < kFewestMerged || bytes < most_bytes); ++count) {
    bytes += runs_[count].largest_block;
  }
  std::vector<Run> taken(std::make_move_iterator(runs_.begin()), std::make_move_iterator(runs_.begin() + count));
  runs_.erase(runs_.begin(), runs_.begin() + count);
  return taken;
}

ChunkGenerator SortedRuns::merge() {
  auto merger = std::make_shared<Merger>(*this, take_runs_that_fit());
  while (!runs_.empty()) {
    Run longer;
    while (const std::optional<Chunk> rows = merger->next()) {
      std::vector<uint32_t> order(rows->rows);
      std::iota(order.begin(), order.end(), 0);
      append(longer, *rows, order, kSmallestBlock);
    }
    runs_.push_back(std::move(longer));
    merger = std::make_shared<Merger>(*this, take_runs_that_fit());
  }
  return [merger] {
    std::optional<Chunk> rows = merger->next();
    if (rows) rows->columns.pop_back();
    return rows;
  };
}

}  // namespace varve
