// storage/scan/scan.h: reads the rows of parts that pass a filter, touching as little of their files as it can.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/run/source.h"
#include "core/run/top_bound.h"
#include "storage/part/part.h"

namespace varve {

// A part as one snapshot of a table sees it.
struct VisiblePart {
  PartPtr part;  // The scan holds it to its end, so an aliasing pointer can keep the file from being removed.
  std::string name;
};

struct ScanColumn {
  enum class Kind : uint8_t {
    values,
    string_lengths,  // length() of a String column as UInt64, Nullable if the column is. Reads none of the text.
    part_name,       // _part, as LowCardinality(String).
    partition_id,    // _partition_id, likewise.
  };

  Kind kind = Kind::values;
  size_t column = 0;  // A position in TableSchema::columns, for the first two kinds.
};

Type scan_column_type(const TableSchema& schema, const ScanColumn& column);

struct ScanRequest {
  TableSchemaPtr schema;
  std::vector<VisiblePart> parts;  // Within a partition, oldest first.

  // The chunks hold the first `output_columns` of these. Any others are there for the filter or the bound alone.
  std::vector<ScanColumn> columns;
  size_t output_columns = 0;

  // May be null. Its inputs are positions in `columns`. Exactly the rows where it is true come out.
  std::shared_ptr<const Expression> filter;

  // May be null. With a bound on columns[bound_column], the morsels come best first and not in the order of the parts.
  std::shared_ptr<const TopBound> bound;
  size_t bound_column = 0;
  std::optional<size_t> second_bound_column;

  // Combines rows with equal keys by the schema's policy before the filter sees them.
  bool final = false;
  std::shared_ptr<const Expression> prewhere;  // May be null. Like `filter`, but it chooses the rows to be combined.
};

// Adds to the execution's progress as it reads. `execution` must outlive the source.
SourcePtr make_scan(ScanRequest request, Execution& execution);

// What the indexes leave to be read, for EXPLAIN.
struct ScanEstimate {
  struct Amount {
    uint64_t parts = 0;
    uint64_t granules = 0;
    uint64_t rows = 0;
  };

  Amount total;
  Amount after_partition_key;
  Amount after_bounds;                 // The sorting key and the min/max of every column.
  Amount after_indexes;                // The skip indexes too.
  std::set<std::string> skip_indexes;  // The names of those that serve the filter.
};

ScanEstimate estimate_scan(const ScanRequest& request);

}  // namespace varve
