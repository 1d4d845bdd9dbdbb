// query/operators/join/join_table.h: the rows of a join's right input, by key. Immutable and thread-safe once built.
#pragma once

#include <memory>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/chunk.h"
#include "query/operators/group/group_index.h"
#include "query/operators/group/group_store.h"
#include "query/operators/join/dense_index.h"

namespace varve {

inline constexpr size_t kJoinTableBytesPerRow = 128;

class JoinTable {
 public:
  // `keys` are flat. Rows with a NULL key are left out.
  JoinTable(const Chunk& keys, const Execution& execution);
  ~JoinTable();

  // For each row of `keys`, the ascending numbers of the rows with the same key. `scratch` is the caller's.
  void find(const Chunk& keys, PackedKeys& scratch, std::vector<Rows>& matches) const;

 private:
  struct Shard;
  void pack(const Chunk& keys, PackedKeys& packed) const;
  void build_shard(size_t number, const Chunk& keys, std::span<const PackedKeys> packed);
  size_t shard_of(uint64_t hash) const { return hash & (shards_.size() - 1); }

  std::vector<Type> types_;
  KeyLayout layout_;
  std::optional<DenseIndex> dense_;             // Stands in for the shards.
  std::vector<std::unique_ptr<Shard>> shards_;  // Each is built by one worker. Their number is a power of two.
};

}  // namespace varve
