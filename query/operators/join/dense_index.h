// query/operators/join/dense_index.h: the rows of one integer key in a narrow range, such as an id, in an array by
// value.
//
// A lookup hashes nothing, and misses the cache once where a hash table does two or three times. Immutable.
#pragma once

#include <optional>
#include <span>

#include "core/vector/vector.h"

namespace varve {

class DenseIndex {
 public:
  // Nothing if the flat `keys` are not integers, or lie too far apart. NULLs are left out.
  static std::optional<DenseIndex> of(const Vector& keys);

  // Sets each of `matches` to the ascending numbers of the rows that have its key.
  void find(const Vector& keys, std::span<Rows> matches) const;

 private:
  DenseIndex(uint64_t low, size_t range) : low_(low), range_(range) {}

  std::vector<uint32_t> slots_of(const Vector& keys) const;
  bool place_unique(std::span<const uint32_t> slots);
  void place_runs(std::span<const uint32_t> slots);

  // A key's slot is its distance from low_. Slot range_ stands for NULL and every other value, and has no rows.
  uint64_t low_;
  size_t range_;
  Buffer starts_;  // Where each slot's rows are in rows_. Empty if no key repeats, and then rows_ is by slot.
  Buffer rows_;
};

}  // namespace varve
