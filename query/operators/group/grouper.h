// query/operators/group/grouper.h: gives each row of a chunk the group of its key, on one thread.
#pragma once

#include <span>
#include <vector>

#include "query/operators/group/dense_keys.h"
#include "query/operators/group/group_index.h"
#include "query/operators/group/group_store.h"

namespace varve {

class Grouper {
 public:
  enum class Mode {
    exact,  // One group for each key.
    // A key may get several groups, which the caller merges by partition. In return the index stays in the cache,
    // however many keys there are. The groups stay within a small multiple of the keys.
    partial,
  };

  Grouper(const KeyLayout& layout, size_t payload_bytes, Mode mode);

  // Valid until the next call. Requires rows > 0.
  std::span<char* const> find_groups(std::span<const Vector> keys, size_t rows);

  // The same, but null for a key that has no group yet. Requires Mode::exact and an earlier find_groups().
  std::span<char* const> find_known_groups(std::span<const Vector> keys, size_t rows);

  GroupStore& store() { return store_; }

  size_t bytes() const { return store_.bytes() + index_.bytes() + group_by_number_.size(); }
  size_t peak_bytes() const;  // Should the index grow next.

 private:
  void find_by_number(std::span<const Vector> keys);
  void find_by_run(const Vector& key, std::span<const uint32_t> starts);
  void find_by_hash(std::span<const Vector> keys, size_t rows, std::vector<char*>& groups);
  void handle_full_index();
  bool has_many_repeated_groups();

  const KeyLayout& layout_;
  GroupStore store_;
  GroupIndex index_;
  PackedKeys packed_;
  std::vector<char*> groups_;

  DenseKeys dense_;
  Buffer group_by_number_;

  size_t index_limit_;
  size_t rows_indexed_ = 0;    // Since the index was last emptied.
  size_t rows_to_bypass_ = 0;  // While nearly every key is new, looking it up is wasted.
  size_t next_sample_size_ = 0;
};

}  // namespace varve
