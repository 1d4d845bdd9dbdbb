// storage/scan/column_ids.h: one numbering of all that a scan can read, for the expressions inside the scan.
//
// A stored column's id is its position in the schema, so the schema's own expressions need no translation.
#pragma once

#include "expr/expression.h"
#include "storage/scan/scan.h"

namespace varve {

inline ColumnId id_of(const TableSchema& schema, const ScanColumn& column) {
  const bool is_stored = column.kind == ScanColumn::Kind::values || column.kind == ScanColumn::Kind::string_lengths;
  return static_cast<size_t>(column.kind) * schema.columns.size() + (is_stored ? column.column : 0);
}

inline ScanColumn column_with_id(const TableSchema& schema, ColumnId id) {
  return {static_cast<ScanColumn::Kind>(id / schema.columns.size()), id % schema.columns.size()};
}

// This id and those after it name nothing that can be read.
inline ColumnId first_free_id(const TableSchema& schema) { return id_of(schema, {ScanColumn::Kind::partition_id}) + 1; }

inline ExpressionPtr reference_to(const TableSchema& schema, const ScanColumn& column) {
  return make_column(id_of(schema, column), scan_column_type(schema, column));
}

}  // namespace varve
