#include "query/operators/spill/partitioned_rows.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "query/operators/group/key_layout.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/materialize.h"

namespace varve {

PartitionedRows::PartitionedRows(std::vector<size_t> keys, Nulls nulls, size_t depth)
    : keys_(std::move(keys)), nulls_(nulls), depth_(depth) {}

void PartitionedRows::add(const Chunk& rows) {
  const auto rows_by_partition = divide(rows);
  for (size_t number = 0; number < kPartitions; ++number) {
    for (Rows rest = rows_by_partition[number]; !rest.empty();) {
      const Rows piece = rest.first(std::min(kVectorRows, rest.size()));
      rest = rest.subspan(piece.size());
      const ScratchBlock block = file_.write(rows.take(piece));

      const std::lock_guard lock(mutex_);
      partitions_[number].blocks.push_back(block);
      partitions_[number].rows += piece.size();
    }
  }
}

std::array<std::vector<uint32_t>, PartitionedRows::kPartitions> PartitionedRows::divide(const Chunk& rows) const {
  std::vector<Type> types;
  Chunk keys{.rows = rows.rows};
  for (const size_t position : keys_) {
    const Vector& key = rows.columns[position];
    types.push_back(nulls_ == Nulls::anywhere ? key.type().plain() : key.type());
    keys.columns.push_back(key.with_type(types.back()));
  }
  const auto goes_anywhere = [&](size_t row) {
    const auto is_null = [&](size_t position) { return rows.columns[position].is_null(row); };
    return nulls_ == Nulls::anywhere && std::ranges::any_of(keys_, is_null);
  };

  const KeyLayout layout(types);
  PackedKeys packed;
  std::array<std::vector<uint32_t>, kPartitions> divided;
  for (size_t start = 0; start < rows.rows; start += kVectorRows) {
    const Chunk piece = keys.slice(start, std::min(kVectorRows, rows.rows - start));
    layout.pack(piece.columns, piece.rows, packed);
    for (size_t i = 0, row = start; i < piece.rows; ++i, ++row) {
      // Mixing again leaves all bits of the hash of use to the hash table of a partition.
      const size_t number = goes_anywhere(row) ? row : mix_hash(packed.hashes[i], depth_) >> 40;
      divided[number % kPartitions].push_back(row);
    }
  }
  return divided;
}

void PartitionedRows::add_all(Source& source, const Execution& execution) {
  std::vector<PartitionWriter> writers(execution.workers(), PartitionWriter(*this, execution.workers()));
  consume_in_parallel(source, execution, [&](size_t worker, size_t, const Chunk& rows) { writers[worker].add(rows); });
  execution.for_each(writers.size(), [&](size_t, size_t i) { writers[i].flush(); });
}

SourcePtr PartitionedRows::read(size_t partition) const {
  constexpr size_t kMorselBlocks = 16;
  const std::span<const ScratchBlock> blocks = partitions_[partition].blocks;
  return make_generated((blocks.size() + kMorselBlocks - 1) / kMorselBlocks, [this, blocks](size_t morsel) {
    const size_t end = std::min(blocks.size(), (morsel + 1) * kMorselBlocks);
    return [this, blocks, next = morsel * kMorselBlocks, end]() mutable {
      return next == end ? std::nullopt : std::optional(file_.read(blocks[next++]));
    };
  });
}

size_t PartitionedRows::rows() const {
  size_t rows = 0;
  for (const Partition& partition : partitions_) rows += partition.rows;
  return rows;
}

PartitionWriter::PartitionWriter(PartitionedRows& target, size_t writers)
    : target_(target), most_bytes_(std::min<size_t>(available_memory() / 16 / writers, 8 << 20)) {}

void PartitionWriter::add(const Chunk& chunk) {
  if (chunk.rows == 0) return;
  chunks_.push_back(detach(chunk));
  bytes_ += chunk.byte_size() + chunk.rows * sizeof(uint32_t);
  if (bytes_ >= most_bytes_) flush();
}

void PartitionWriter::flush() {
  if (chunks_.empty()) return;
  const Chunk rows = concatenate(chunks_);
  chunks_.clear();
  bytes_ = 0;
  target_.add(rows);
}

}  // namespace varve
