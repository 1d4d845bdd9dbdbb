#include "storage/scan/part_cursor.h"

namespace varve {

PartCursor::PartCursor(const TableSchema& schema, const VisiblePart& part)
    : schema_(schema), part_(part), readers_(schema.columns.size()) {
  if (part.part->footer().deleted_rows > 0) deleted_ = std::make_unique<DeletedRows>(part.part->reader());
}

Vector PartCursor::read(const ScanColumn& column, size_t granule, const Demand& demand) {
  if (column.kind == ScanColumn::Kind::values) return reader(column.column).values(granule, demand);
  if (column.kind == ScanColumn::Kind::string_lengths) return reader(column.column).lengths(granule, demand);
  const std::string& text = column.kind == ScanColumn::Kind::part_name ? part_.name : part_.part->footer().partition.id;
  return Vector::constant(scan_column_type(schema_, column), text, demand.count(rows_in(granule)));
}

ColumnReader& PartCursor::reader(size_t column) {
  if (!readers_[column]) readers_[column] = std::make_unique<ColumnReader>(part_.part->reader(), schema_, column);
  return *readers_[column];
}

}  // namespace varve
