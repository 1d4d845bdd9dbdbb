#include "storage/part/deleted_rows.h"

#include <limits>

namespace varve {
namespace {

const TableSchema& deletion_schema() {
  static const TableSchema schema{
      .columns = {{.id = std::numeric_limits<uint32_t>::max(), .name = "_deleted", .type = TypeId::uint8}}};
  return schema;
}

}  // namespace

const StoredColumn& deletion_column() { return deletion_schema().columns[0]; }

DeletedRows::DeletedRows(const PartReader& part)
    : reader_(part, deletion_schema(), 0), bounds_(*part.column_bounds(deletion_column())) {}

std::optional<Vector> DeletedRows::marks(size_t granule) {
  if (bounds_.extremes.values<uint8_t>()[2 * granule + 1] == 0) return std::nullopt;
  return reader_.values(granule, {}).flatten();
}

std::optional<Rows> DeletedRows::remove_from(size_t granule, std::optional<Rows> candidates) {
  const std::optional<Vector> deleted = marks(granule);
  if (!deleted) return candidates;
  const uint8_t* is_deleted = deleted->values<uint8_t>().data();
  const size_t count = candidates ? candidates->size() : deleted->size();
  left_.resize(count);
  uint32_t* out = left_.data();
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t row = candidates ? (*candidates)[i] : i;
    *out = row;
    out += is_deleted[row] == 0;
  }
  return Rows(left_.data(), out);
}

}  // namespace varve
