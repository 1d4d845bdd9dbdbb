// query/files/path_columns.h: the columns whose value comes from a file's path and not from its rows.
#pragma once

#include "core/vector/chunk.h"
#include "formats/files/file_store.h"

namespace varve {

struct PathColumns {
  Columns columns;
  std::vector<Vector> values;  // For each column, a row for each file.

  // _path, _file and _size.
  static PathColumns of_names(const FileStore& store, const std::vector<StoredFile>& files);

  // One for each key of the key=value folders. A column of `typed` gives the type; otherwise the values suggest one.
  static PathColumns of_folders(const std::vector<StoredFile>& files, const Columns& typed);

  std::optional<size_t> find(std::string_view name) const;
  void add(Column column, Vector column_values);
};

}  // namespace varve
