// storage/merge/slice_reader.h: reads the rows of one key slice from all its parts, and merges their keys.
//
// The slice's rows are numbered part by part, oldest first. What it has decoded of a part is kept for the next slice.
// Not thread-safe, except that different columns of the schema may be read at once.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "expr/evaluator.h"
#include "storage/merge/key_slices.h"
#include "storage/merge/row_keys.h"
#include "storage/scan/part_cursor.h"

namespace varve {

class SliceReader {
 public:
  // Consecutive rows of one granule.
  struct Range {
    uint32_t index = 0;  // In KeySlices::granules().
    uint32_t start = 0;
    uint32_t rows = 0;
  };

  // The schema and the parts must outlive the reader.
  SliceReader(const TableSchema& schema, std::span<const VisiblePart> parts);

  // `slices` must live until the next call.
  void open(const KeySlices& slices, size_t slice);

  size_t rows() const { return keys_->keys().rows; }
  const std::vector<Range>& ranges() const { return ranges_; }
  const RowKeys& keys() const { return *keys_; }
  std::vector<uint32_t> merged_order();   // Without the deleted rows.
  Vector read(const ScanColumn& column);  // Flat.

  // Of a part that the open slice has rows of.
  PartCursor& cursor(size_t part) { return inputs_.at(part).cursor; }

 private:
  struct Input {
    Input(const TableSchema& schema, const VisiblePart& part) : cursor(schema, part) {}

    PartCursor cursor;
    std::optional<size_t> keyed_granule;
    Chunk keys;
  };

  void keep_inputs(std::span<const KeySlices::Piece> pieces);
  const Chunk& keys_of(GranuleRef granule);

  const TableSchema& schema_;
  const std::span<const VisiblePart> parts_;
  const std::vector<ColumnId> key_columns_;
  Evaluator key_evaluator_;
  std::map<size_t, Input> inputs_;  // By part.

  const KeySlices* slices_ = nullptr;
  std::vector<Range> ranges_;
  std::vector<uint32_t> part_ends_;
  std::optional<RowKeys> keys_;
};

}  // namespace varve
