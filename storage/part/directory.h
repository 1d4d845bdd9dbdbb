// storage/part/directory.h: the end of a part file, which says what the part is and where everything else lies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/encoding/block.h"
#include "storage/part/part.h"

namespace varve {

// A reference of size 0 means that there is no such block.
struct PartDirectory {
  struct ColumnEntry {
    std::string layout;  // storage_layout() of its type.
    BlockRef segments;
    BlockRef bounds;
  };

  // It has either bounds or segments.
  struct SummaryEntry {
    uint64_t signature = 0;
    uint64_t stored_bytes = 0;
    BlockRef segments;
    BlockRef bounds;
  };

  PartFooter footer;
  uint64_t body_bytes = 0;  // All that comes before the directory.
  uint64_t body_checksum = 0;
  std::vector<uint32_t> group_rows;
  std::vector<ColumnEntry> columns;  // One for each of footer.columns.
  std::vector<BlockRef> key_bounds;  // For each element of the sorting key; none for one that is a column.
  BlockRef key_index;
  std::vector<SummaryEntry> summaries;
};

// The bytes that end the file. Fills in the footer's granules, file_bytes and checksum.
std::string seal_directory(PartDirectory& directory);

// Throws CORRUPTED_DATA or CANNOT_READ_ALL_DATA, or NOT_IMPLEMENTED for a format from a later release.
PartDirectory read_directory(const ReadableFile& file);

// The blocks of one column in each row group.
using SegmentBlocks = std::vector<std::vector<BlockRef>>;

std::string write_segment_blocks(const SegmentBlocks& segments);
SegmentBlocks read_segment_blocks(std::string_view bytes, const PartDirectory& directory);

}  // namespace varve
