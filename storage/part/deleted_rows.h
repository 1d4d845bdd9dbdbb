// storage/part/deleted_rows.h: the rows of a part that an overlay has deleted.
//
// They are marked in a column of the overlay, 1 for deleted, under an id that no column of a table has.
#pragma once

#include <optional>
#include <vector>

#include "storage/part/column_reader.h"

namespace varve {

const StoredColumn& deletion_column();

// Not thread-safe.
class DeletedRows {
 public:
  explicit DeletedRows(const PartReader& part);  // Of a part that has some. It must outlive this.

  // The mark of each of the granule's rows, as a flat vector. Nothing if no row of it is deleted.
  std::optional<Vector> marks(size_t granule);

  // Those of `candidates` that are not deleted, where nothing stands for all rows. Valid until the next call.
  std::optional<Rows> remove_from(size_t granule, std::optional<Rows> candidates);

 private:
  ColumnReader reader_;
  const GranuleBounds& bounds_;
  std::vector<uint32_t> left_;
};

}  // namespace varve
