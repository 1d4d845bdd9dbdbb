// storage/part/part_reader.h: the inside of a Part: its granules, and the indexes that it reads on first use.
//
// Granules are numbered through the whole part. Thread-safe, and what it returns lives as long as it does.
#pragma once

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

  // Reads the directory, unless the caller has just written it.
  PartReader(FileSystem& files, std::string path, std::optional<PartDirectory> written = {});

  const std::string& path() const { return file_.path(); }
  const PartDirectory& directory() const { return directory_; }
  const std::vector<Granule>& granules() const { return granules_; }

  // The column's place in the directory, or nothing if the part lacks it.
  std::optional<size_t> find_column(const StoredColumn& column) const;

  const SegmentBlocks& segments(size_t place) const;

  // Both give null if the part has no bounds for it.
  const GranuleBounds* column_bounds(const StoredColumn& column) const;
  const GranuleBounds* key_bounds(const TableSchema& schema, size_t element) const;

  // A column for each element of the sorting key. Granule i has its first key in row 2i and its last in row 2i + 1.
  const Chunk& key_index(const TableSchema& schema) const;

  Buffer read_bytes(uint64_t offset, size_t bytes) const;
  void verify() const;

  // Throws the Error being handled again, with this part's path, and as CORRUPTED_DATA if it shows damage.
  [[noreturn]] void rethrow_with_path() const;

 private:
  template <typename T, typename Parse>
  const T& cached(std::unique_ptr<const T>& slot, const BlockRef& block, const Parse& parse) const;
  const GranuleBounds* bounds(size_t slot, const BlockRef& block, const Type& type) const;

  CachedFile file_;
  PartDirectory directory_;
  std::vector<Granule> granules_;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<const SegmentBlocks>> segments_;
  mutable std::vector<std::unique_ptr<const GranuleBounds>> bounds_;  // Of the columns, then of the key's elements.
  mutable std::unique_ptr<const Chunk> key_index_;
};

}  // namespace varve
