// storage/scan/part_cursor.h: reads any column that a scan can ask for from one part.
//
// Not thread-safe, except that different columns of the schema may be read at once.
#pragma once

#include <memory>
#include <vector>

#include "storage/part/deleted_rows.h"
#include "storage/scan/scan.h"

namespace varve {

class PartCursor {
 public:
  // Both must outlive the cursor.
  PartCursor(const TableSchema& schema, const VisiblePart& part);

  const VisiblePart& part() const { return part_; }
  size_t rows_in(size_t granule) const { return part_.part->reader().granules()[granule].rows; }

  Vector read(const ScanColumn& column, size_t granule, const Demand& demand);

  // Null if there are none. read() gives them like any other row.
  DeletedRows* deleted() { return deleted_.get(); }

 private:
  ColumnReader& reader(size_t column);

  const TableSchema& schema_;
  const VisiblePart& part_;
  std::vector<std::unique_ptr<ColumnReader>> readers_;  // By position in the schema; made on first use.
  std::unique_ptr<DeletedRows> deleted_;
};

}  // namespace varve
