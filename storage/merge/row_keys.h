// storage/merge/row_keys.h: the sorting keys of a batch of rows, prepared for sorting, merging and finding ties.
//
// As much of each key as fits is packed into one 64-bit word with the same order, so most comparisons are of two words.
#pragma once

#include <span>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/chunk.h"
#include "core/vector/sort.h"

namespace varve {

// A stretch of an order in which two or more rows have the same key.
struct Tie {
  uint32_t start = 0;
  uint32_t size = 0;
};

class RowKeys {
 public:
  // `keys` has a flat vector for each of `order`.
  RowKeys(Chunk keys, std::vector<SortKey> order);

  const Chunk& keys() const { return keys_; }

  // Both give the row numbers in the order of their keys. Rows with equal keys keep their order.
  std::vector<uint32_t> sorted(const Execution& execution) const;
  std::vector<uint32_t> merged(std::span<const uint32_t> run_ends) const;  // The runs are sorted already.

  std::vector<Tie> ties(Rows order) const;

 private:
  int compare(uint32_t left, uint32_t right) const {
    if (words_[left] != words_[right]) return words_[left] < words_[right] ? -1 : 1;
    return unpacked_.empty() ? 0 : compare_rows(keys_.columns, left, keys_.columns, right, unpacked_);
  }
  bool precedes(uint32_t left, uint32_t right) const {
    const int result = compare(left, right);
    return result != 0 ? result < 0 : left < right;
  }

  void pack_words();
  bool is_sorted() const;
  std::vector<std::vector<uint32_t>> split_into_ranges(size_t count) const;
  uint32_t end_of_lead(uint32_t start, uint32_t end, uint32_t rival) const;

  const Chunk keys_;
  const std::vector<SortKey> order_;
  const Buffer word_buffer_;
  uint64_t* const words_;
  std::vector<SortKey> unpacked_;  // The end of order_ that the words do not wholly cover.
};

}  // namespace varve
