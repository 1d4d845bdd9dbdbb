// storage/part/part_reader.h: the inside of a Part: its granules, and the indexes that it reads on first use.
//
// A part with overlays has a reader of its own over those of its files. Ask it which file holds a column.
//
// Granules are numbered through the whole part. Thread-safe, and what it returns lives as long as it does.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "storage/part/bounds.h"
#include "storage/part/cached_file.h"
#include "storage/part/directory.h"

namespace varve {

class PartReader {
 public:
  struct Granule {
    uint32_t group = 0;
    uint16_t place_in_group = 0;
    uint16_t rows = 0;
  };

  struct Deadlines {
    int64_t earliest = kNever;
    int64_t latest = 0;
  };

  // Reads the directory, unless the caller has just written it.
  PartReader(FileSystem& files, std::string path, std::optional<PartDirectory> written = {},
             DamageHandler on_damage = {});
  explicit PartReader(std::vector<PartPtr> layers);

  const std::string& path() const { return layers_.empty() ? file_->path() : layers_.back()->path(); }
  const PartDirectory& directory() const { return directory_; }
  const std::vector<Granule>& granules() const { return granules_; }

  bool has_overlays() const { return !layers_.empty(); }

  // The reader of the part's own file, which has the keys and the summaries.
  const PartReader& base() const { return has_overlays() ? layers_.front()->reader() : *this; }
  bool is_replaced(const StoredColumn& column) const { return &holder_of(column) != &base(); }

  // The reader of the newest file that has the column, or else of the part's own file.
  const PartReader& holder_of(const StoredColumn& column) const;

  // Of one file: the column's place in the directory, or nothing if the file lacks it.
  std::optional<size_t> find_column(const StoredColumn& column) const;

  const SegmentBlocks& segments(size_t place) const;

  // Both give null if the part has no bounds for it.
  const GranuleBounds* column_bounds(const StoredColumn& column) const;
  const GranuleBounds* key_bounds(const TableSchema& schema, size_t element) const;

  // A column for each element of the sorting key. Granule i has its first key in row 2i and its last in row 2i + 1.
  const Chunk& key_index(const TableSchema& schema) const;

  // These give null if the part was written without the summary, or an overlay has replaced one of its inputs.
  const PartDirectory::SummaryEntry* find_summary(const TableSchema& schema, const Summary& summary) const;
  const GranuleBounds* summary_bounds(const TableSchema& schema, const Summary& summary) const;
  const SegmentBlocks* summary_segments(const TableSchema& schema, const Summary& summary) const;

  // What `measure` gave when it was first called for this summary.
  Deadlines deadlines(const Summary& summary, const std::function<Deadlines()>& measure) const;

  Buffer read_bytes(uint64_t offset, size_t bytes) const;
  void verify() const;

  // Throws the Error being handled again, with this part's path, and as CORRUPTED_DATA if it shows damage.
  [[noreturn]] void rethrow_with_path() const;

 private:
  template <typename T, typename Parse>
  const T& cached(std::unique_ptr<const T>& slot, const BlockRef& block, const Parse& parse) const;
  const GranuleBounds* bounds(size_t slot, const BlockRef& block, const Type& type) const;

  std::optional<CachedFile> file_;     // Unless there are layers.
  const std::vector<PartPtr> layers_;  // The part's own file, and then its overlays from old to new.
  const DamageHandler on_damage_;
  PartDirectory directory_;
  std::vector<Granule> granules_;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<const SegmentBlocks>> segments_;
  mutable std::vector<std::unique_ptr<const GranuleBounds>> bounds_;  // Of the columns, then of the key's elements.
  mutable std::unique_ptr<const Chunk> key_index_;
  mutable std::vector<std::unique_ptr<const GranuleBounds>> summary_bounds_;
  mutable std::vector<std::unique_ptr<const SegmentBlocks>> summary_segments_;
  mutable std::map<uint64_t, Deadlines> deadlines_;  // By signature.
};

}  // namespace varve
