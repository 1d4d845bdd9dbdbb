// query/engines/scan_request.h: from what a plan asks of a MergeTree table to what its parts are asked.
#pragma once

#include <span>
#include <string_view>

#include "query/table/table.h"
#include "storage/catalog/snapshot.h"
#include "storage/scan/scan.h"

namespace varve {

// The virtual columns.
inline constexpr std::string_view kPartColumn = "_part";
inline constexpr std::string_view kPartitionIdColumn = "_partition_id";

ScanRequest make_scan_request(const TableScan& request, TableSchemaPtr schema, std::span<const ActivePart> parts);

}  // namespace varve
