// storage/part/part_writer.h: writes sorted rows as a part file, encoding on all the execution's workers.
//
// It holds the index and a few encoded row groups, however large the part grows. The file's bytes depend only on the
// calls, not on the number of workers. A writer that is destroyed before finish() removes its file. Not thread-safe.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/run/execution.h"
#include "storage/part/directory.h"

namespace varve {

class PartWriter {
 public:
  // The schema, the target and the execution must outlive the writer. The file is made when the first rows come.
  PartWriter(const TableSchema& schema, Partition partition, const PartTarget& target, const Execution& execution);
  ~PartWriter();

  // Adds the given rows of `values`, in that order, after all earlier ones. `values` has a flat vector for each column
  // of the schema, and `keys` one for each element of the sorting key.
  void append(const Chunk& values, const Chunk& keys, Rows order);

  // The same, for rows that the caller has cut into row groups.
  void append_groups(const Chunk& values, const Chunk& keys, std::span<const Rows> groups);

  void mark_as_overlay(uint64_t deleted_rows);

  // Syncs the file, unless the target says otherwise. Null if there were no rows.
  PartPtr finish(bool keys_are_unique, int64_t expired_at = 0);

 private:
  // A column; an element of the sorting key that is not a column, and so stores only its bounds; or a summary.
  struct Stream {
    enum class Kind : uint8_t { column, key_element, summary };

    size_t position = 0;
    Kind kind = Kind::column;
    size_t longest_string_bound = 0;
    std::string bounds;
    SegmentBlocks segments;
  };

  // One stream of one row group.
  struct Piece {
    BlockRun run;
    std::string bounds;
    size_t plain_bytes = 0;
  };

  std::vector<Rows> cut_into_groups(const Chunk& values, Rows order) const;
  void index_keys(const Chunk& keys, Rows group);
  Piece encode(const Stream& stream, const Chunk& rows, const Chunk& keys, Rows group) const;
  void write_encoded();
  void finish_stream(const Stream& stream);
  BlockRef write_block(std::string_view content);
  void write(std::string_view bytes);

  const TableSchema& schema_;
  const PartTarget& target_;
  const Execution& execution_;
  PartDirectory directory_;
  std::vector<Stream> streams_;
  std::string key_index_;
  std::vector<Piece> encoded_;  // Not yet written: every stream of one group, then of the next.

  std::string path_;
  std::unique_ptr<WritableFile> file_;
  std::string unwritten_;
  RunningChecksum checksum_;
  bool is_finished_ = false;
};

// For cleaning up after another failure, which a failure to remove must not hide.
void discard_part_file(FileSystem& files, const std::string& path) noexcept;

}  // namespace varve
