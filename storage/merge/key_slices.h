// storage/merge/key_slices.h: cuts the granules of several parts into ranges of keys that can be merged one by one.
//
// Only the parts' key indexes are read. Every row of the granules is in exactly one slice, and the slices are in the
// order of their keys. Where rows are combined, equal keys are never in two slices; elsewhere they may be, so that one
// common key cannot make a slice large. Immutable and thread-safe.
#pragma once

#include <span>
#include <vector>

#include "storage/scan/scan.h"

namespace varve {

struct GranuleRef {
  uint32_t part = 0;
  uint32_t granule = 0;
};

class KeySlices {
 public:
  // The rows of one granule that a slice has.
  struct Piece {
    uint32_t index = 0;  // In granules().
    bool starts_earlier = false;
    bool ends_later = false;
  };

  // `granules` are ordered by part, and within each part. A slice ends once `rows_per_slice` have started in it.
  KeySlices(const TableSchema& schema, std::span<const VisiblePart> parts, std::vector<GranuleRef> granules,
            size_t rows_per_slice);

  size_t size() const { return slices_.size(); }
  const std::vector<GranuleRef>& granules() const { return granules_; }
  std::span<const Piece> pieces(size_t slice) const { return slices_[slice]; }  // In the order of granules().

  // How many rows of granules()[index], whose keys are `keys`, come before the slice.
  size_t rows_before(size_t slice, size_t index, const Chunk& keys) const;

 private:
  void gather_ends(const TableSchema& schema, std::span<const VisiblePart> parts);
  void choose_starts(std::span<const VisiblePart> parts, size_t rows_per_slice);
  bool is_before(const Chunk& keys, size_t row, size_t index, size_t start) const;
  size_t slice_of(const Chunk& ends, size_t index) const;

  const std::vector<SortKey> order_;
  const bool splits_ties_;
  const std::vector<GranuleRef> granules_;
  Chunk first_keys_;  // A row for each granule.
  Chunk last_keys_;
  std::vector<uint32_t> starts_;  // For each slice, the granule whose first row starts it.
  std::vector<std::vector<Piece>> slices_;
};

}  // namespace varve
