// storage/part/column_reader.h: reads one column of one part, granule by granule, even if the part lacks it.
//
// It keeps the state of one segment, so granules are best read in order. Not thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "expr/evaluator.h"
#include "storage/encoding/segment.h"
#include "storage/part/part_reader.h"

namespace varve {

class ColumnReader final : private BlockSource {
 public:
  // `column` is a position in the schema. The part and the schema must outlive the reader.
  ColumnReader(const PartReader& part, const TableSchema& schema, size_t column);
  ColumnReader(const ColumnReader&) = delete;
  ColumnReader& operator=(const ColumnReader&) = delete;

  Vector values(size_t granule, const Demand& demand);
  Vector lengths(size_t granule, const Demand& demand);  // Of a String column.

 private:
  size_t count() const override { return blocks_.size(); }
  Buffer read(size_t block) override;

  using Decode = Vector (SegmentDecoder::*)(size_t, const Demand&);
  Vector decode(Decode what, size_t granule, const Demand& demand);
  Vector absent_values(size_t granule, const Demand& demand);

  const PartReader& part_;  // The file that holds the column.
  const StoredColumn& column_;
  const SegmentBlocks* segments_ = nullptr;  // Null if the part lacks the column.

  size_t group_ = 0;
  std::span<const BlockRef> blocks_;
  std::optional<SegmentDecoder> decoder_;
  Buffer window_;  // The bytes of the file that were read last.
  uint64_t window_offset_ = 0;

  // For a column that the part lacks, and that is computed from others.
  std::optional<Evaluator> absent_evaluator_;
  std::vector<std::unique_ptr<ColumnReader>> absent_inputs_;
};

// What ColumnReader::lengths() gives, for strings that are already in memory.
Vector string_lengths(const Vector& strings);

}  // namespace varve
