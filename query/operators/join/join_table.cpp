#include "query/operators/join/join_table.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/memory/budget.h"

namespace varve {
namespace {

// A group's payload: where its rows are in the shard's list. A single row is kept here, in place of the start.
struct Run {
  uint32_t start;
  uint32_t size;

  Rows in(const Buffer& rows) const { return {size == 1 ? &start : rows.as<uint32_t>() + start, size}; }
};

Run& run_of(char* group, KeyShape shape) { return *reinterpret_cast<Run*>(group + shape.words() * sizeof(uint64_t)); }

std::vector<Type> plain_types(const Chunk& keys) {
  std::vector<Type> types;
  types.reserve(keys.columns.size());
  for (const Vector& key : keys.columns) types.push_back(key.type().plain());
  return types;
}

bool may_have_nulls(const Chunk& keys) {
  return std::ranges::any_of(keys.columns, [](const Vector& key) { return key.base().nulls() != nullptr; });
}

bool has_null(const Chunk& keys, size_t row) {
  return std::ranges::any_of(keys.columns, [row](const Vector& key) { return key.is_null(row); });
}

}  // namespace

struct JoinTable::Shard {
  explicit Shard(KeyShape shape) : store(shape, sizeof(Run)), index(shape) {}

  GroupStore store;
  GroupIndex index;
  Buffer rows;
};

JoinTable::JoinTable(const Chunk& keys, const Execution& execution) : types_(plain_types(keys)), layout_(types_) {
  if (keys.columns.size() == 1) dense_ = DenseIndex::of(keys.columns[0]);
  if (dense_) return;

  Reservation packing;
  packing.resize(keys.rows * (layout_.shape().words() + 3) * sizeof(uint64_t));
  std::vector<PackedKeys> packed((keys.rows + kVectorRows - 1) / kVectorRows);
  execution.for_each(packed.size(), [&](size_t, size_t i) {
    pack(keys.slice(i * kVectorRows, std::min(kVectorRows, keys.rows - i * kVectorRows)), packed[i]);
  });

  constexpr size_t kMostShards = 32;  // Each one reads all the hashes.
  shards_.resize(std::bit_ceil(std::min({execution.workers(), packed.size() / 8, kMostShards})));
  execution.for_each(shards_.size(), [&](size_t, size_t number) { build_shard(number, keys, packed); });
}

JoinTable::~JoinTable() = default;

void JoinTable::pack(const Chunk& keys, PackedKeys& packed) const {
  std::vector<Vector> plain(types_.size());
  for (size_t i = 0; i < plain.size(); ++i) plain[i] = keys.columns[i].with_type(types_[i]);
  layout_.pack(plain, keys.rows, packed);
}

void JoinTable::build_shard(size_t number, const Chunk& keys, std::span<const PackedKeys> packed) {
  const KeyShape shape = layout_.shape();
  Shard& shard = *(shards_[number] = std::make_unique<Shard>(shape));
  shard.index.reserve(0);

  const bool check_nulls = may_have_nulls(keys);
  std::vector<uint32_t> rows;
  std::vector<char*> groups;
  std::vector<uint64_t> hashes;
  for (size_t piece = 0; piece < packed.size(); ++piece) {
    const size_t first = rows.size();
    hashes.clear();
    for (size_t i = 0, row = piece * kVectorRows; i < packed[piece].hashes.size(); ++i, ++row) {
      if (shard_of(packed[piece].hashes[i]) != number || (check_nulls && has_null(keys, row))) continue;
      rows.push_back(row);
      hashes.push_back(packed[piece].hashes[i]);
    }
    const auto key_at = [&](size_t i) { return &packed[piece].words[rows[first + i] % kVectorRows * shape.words()]; };
    groups.resize(rows.size());
    shard.index.reserve(shard.index.size() + hashes.size());
    shard.index.find_or_add(hashes.size(), key_at, hashes.data(), groups.data() + first,
                            [&](size_t i) { return shard.store.add(key_at(i), hashes[i]); });
    for (size_t i = first; i < groups.size(); ++i) ++run_of(groups[i], shape).size;
  }

  // A group gets its place at its first row. Place 0 stays unused, so a start of zero means that it has none yet.
  shard.rows = Buffer::allocate_for<uint32_t>(rows.size() + 1);
  uint32_t next_start = 1;
  for (size_t i = 0; i < rows.size(); ++i) {
    Run& run = run_of(groups[i], shape);
    if (run.start == 0 && run.size == 1) {
      run.start = rows[i];
      continue;
    }
    if (run.start == 0) {
      run.start = next_start;
      next_start += std::exchange(run.size, 0);
    }
    shard.rows.as<uint32_t>()[run.start + run.size++] = rows[i];
  }
}

void JoinTable::find(const Chunk& keys, PackedKeys& scratch, std::vector<Rows>& matches) const {
  constexpr size_t kLookAhead = 16;
  matches.resize(keys.rows);
  if (dense_) return dense_->find(keys.columns[0], matches);

  pack(keys, scratch);
  const KeyShape shape = layout_.shape();
  const std::vector<uint64_t>& hashes = scratch.hashes;
  const auto shard_at = [&](size_t row) -> const Shard& { return *shards_[shard_of(hashes[row])]; };
  const bool check_nulls = may_have_nulls(keys);
  for (size_t row = 0; row < keys.rows; ++row) {
    if (const size_t far = row + 2 * kLookAhead; far < keys.rows) shard_at(far).index.prefetch(hashes[far]);
    if (const size_t near = row + kLookAhead; near < keys.rows) shard_at(near).index.prefetch_group(hashes[near]);
    const Shard& shard = shard_at(row);
    char* const group = shard.index.find(&scratch.words[row * shape.words()], hashes[row]);
    matches[row] = !group || (check_nulls && has_null(keys, row)) ? Rows() : run_of(group, shape).in(shard.rows);
  }
}

}  // namespace varve
