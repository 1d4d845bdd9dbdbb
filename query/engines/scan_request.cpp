#include "query/engines/scan_request.h"

#include <algorithm>

#include "query/engines/merge_tree_base.h"

namespace varve {
namespace {

ScanColumn find_scan_column(const TableSchema& schema, const WantedColumn& wanted) {
  const auto found = std::ranges::find(schema.columns, wanted.name, &StoredColumn::name);
  if (found != schema.columns.end()) {
    const auto kind = wanted.length_only ? ScanColumn::Kind::string_lengths : ScanColumn::Kind::values;
    return {kind, static_cast<size_t>(found - schema.columns.begin())};
  }
  VARVE_ASSERT(!wanted.length_only && (wanted.name == kPartColumn || wanted.name == kPartitionIdColumn));
  return {wanted.name == kPartColumn ? ScanColumn::Kind::part_name : ScanColumn::Kind::partition_id};
}

// `filter`, reading each column by its position in `columns`.
ExpressionPtr by_position(const ExpressionPtr& filter, const std::vector<WantedColumn>& columns) {
  return substitute(filter, [&](const ExpressionPtr& node) -> ExpressionPtr {
    if (!node->is_column() || node->column_id() >= kFirstLambdaParameter) return nullptr;
    const auto found = std::ranges::find(columns, node->column_id(), &WantedColumn::id);
    VARVE_ASSERT(found != columns.end());
    return make_column(found - columns.begin(), node->type(), node->name());
  });
}

}  // namespace

ScanRequest make_scan_request(const TableScan& request, TableSchemaPtr schema, std::span<const ActivePart> parts) {
  ScanRequest scan{.schema = std::move(schema),
                   .output_columns = request.output_columns,
                   .filter = request.filter ? by_position(request.filter, request.columns) : nullptr,
                   .bound = request.bound,
                   .bound_column = request.bound_column,
                   .second_bound_column = request.second_bound_column,
                   .final = request.final,
                   .prewhere = request.prewhere ? by_position(request.prewhere, request.columns) : nullptr};
  scan.parts.reserve(parts.size());
  for (const ActivePart& part : parts) scan.parts.push_back(make_visible(part));
  for (const WantedColumn& wanted : request.columns) scan.columns.push_back(find_scan_column(*scan.schema, wanted));
  return scan;
}

}  // namespace varve
