// storage/encoding/segment.h: one column of one row group, of any type, as a run of blocks.
//
// The run ends with one block for each granule, which holds its NULL masks, array sizes, numbers and the entry
// numbers of its strings. The text of strings comes first, in blocks that the granules share.
#pragma once

#include <map>
#include <span>
#include <string>

#include "storage/encoding/block.h"
#include "storage/encoding/demand.h"
#include "storage/encoding/strings.h"

namespace varve {

inline constexpr size_t kGranuleRows = 8192;
inline constexpr size_t kRowGroupRows = 8 * kGranuleRows;  // At most.

inline size_t granules_for(size_t rows) { return (rows + kGranuleRows - 1) / kGranuleRows; }

// Equal for two types if either one decodes the other's segments.
std::string storage_layout(const Type& type);

// `values` is not empty, and is flat or a result of deduplicate().
BlockRun encode_segment(const Vector& values, Codec codec);

// Keeps the granule that it read last, so asking again for other rows of it is cheap. Not thread-safe.
class SegmentDecoder {
 public:
  // `blocks` must outlive the decoder.
  SegmentDecoder(Type type, size_t rows, BlockSource& blocks);

  Vector values(size_t granule, const Demand& demand);

  // Of a String column, as UInt64.
  Vector lengths(size_t granule, const Demand& demand);

 private:
  void load(size_t granule, const Demand& demand);
  Vector decode(ByteReader& in, const Type& type, size_t count, const Demand& demand);
  Vector decode_nullable(ByteReader& in, const Type& type, size_t count, const Demand& demand);
  Vector decode_array(ByteReader& in, const Type& type, size_t count, const Demand& demand);
  StringDecoder& string_decoder(ByteReader& in, const Type& type);

  const Type type_;
  const size_t rows_;
  BlockSource& blocks_;
  std::map<size_t, StringDecoder> string_decoders_;  // By their head blocks.

  std::optional<size_t> loaded_granule_;
  Vector loaded_values_;
  Buffer loaded_entry_numbers_;  // In place of the values, for a column of strings.
};

}  // namespace varve
