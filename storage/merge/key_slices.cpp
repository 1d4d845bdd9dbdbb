#include "storage/merge/key_slices.h"

#include <algorithm>

#include "expr/expression.h"
#include "storage/part/part_reader.h"

namespace varve {

KeySlices::KeySlices(const TableSchema& schema, std::span<const VisiblePart> parts, std::vector<GranuleRef> granules,
                     size_t rows_per_slice)
    : order_(schema.key_order()),
      splits_ties_(schema.combining.kind == CombiningPolicy::Kind::keep_all),
      granules_(std::move(granules)) {
  if (granules_.empty()) return;
  gather_ends(schema, parts);
  choose_starts(parts, rows_per_slice);
  slices_.resize(starts_.size());
  for (uint32_t index = 0; index < granules_.size(); ++index) {
    const size_t first = slice_of(first_keys_, index);
    const size_t last = slice_of(last_keys_, index);
    for (size_t slice = first; slice <= last; ++slice) slices_[slice].push_back({index, slice > first, slice < last});
  }
}

void KeySlices::gather_ends(const TableSchema& schema, std::span<const VisiblePart> parts) {
  std::vector<const Chunk*> indexes;
  std::vector<uint32_t> rows;  // Of each granule's first key, in all the indexes together.
  size_t rows_before = 0;
  for (size_t i = 0; i < granules_.size(); ++i) {
    if (i == 0 || granules_[i].part != granules_[i - 1].part) {
      if (i > 0) rows_before += indexes.back()->rows;
      indexes.push_back(&parts[granules_[i].part].part->reader().key_index(schema));
    }
    rows.push_back(rows_before + 2 * granules_[i].granule);
  }

  Chunk all{.rows = rows_before + indexes.back()->rows};
  for (size_t element = 0; element < order_.size(); ++element) {
    std::vector<Vector> pieces;
    pieces.reserve(indexes.size());
    for (const Chunk* index : indexes) pieces.push_back(index->columns[element]);
    all.columns.push_back(concatenate(schema.sorting_key[element].expression->type(), pieces));
  }
  first_keys_ = all.take(rows);
  for (uint32_t& row : rows) ++row;
  last_keys_ = all.take(rows);
}

void KeySlices::choose_starts(std::span<const VisiblePart> parts, size_t rows_per_slice) {
  size_t rows = 0;
  for (const uint32_t index : sort_rows(first_keys_.columns, first_keys_.rows, order_)) {
    if (starts_.empty() || (rows >= rows_per_slice && is_before(first_keys_, starts_.back(), starts_.back(), index))) {
      starts_.push_back(index);
      rows = 0;
    }
    rows += parts[granules_[index].part].part->reader().granules()[granules_[index].granule].rows;
  }
}

// Whether a row of the granule `index` comes before a slice that starts with the granule `start`.
bool KeySlices::is_before(const Chunk& keys, size_t row, size_t index, size_t start) const {
  const int result = compare_rows(keys.columns, row, first_keys_.columns, start, order_);
  return result != 0 ? result < 0 : splits_ties_ && index < start;
}

size_t KeySlices::slice_of(const Chunk& ends, size_t index) const {
  const auto has_begun = [&](uint32_t start) { return !is_before(ends, index, index, start); };
  return std::partition_point(starts_.begin() + 1, starts_.end(), has_begun) - starts_.begin() - 1;
}

size_t KeySlices::rows_before(size_t slice, size_t index, const Chunk& keys) const {
  size_t low = 0;
  for (size_t high = keys.rows; low < high;) {
    const size_t middle = (low + high) / 2;
    if (is_before(keys, middle, index, starts_[slice])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace varve
