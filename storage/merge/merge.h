// storage/merge/merge.h: several parts of one partition become one.
#pragma once

#include <vector>

#include "core/run/execution.h"
#include "storage/scan/scan.h"

namespace varve {

struct MergeOptions {
  int64_t ttl_time = 0;  // What expires up to then is left out. Zero applies no TTL.

  // May be null. The schema of the result, if it has other summaries or other ids for the same columns.
  TableSchemaPtr written_as;

  std::optional<size_t> purged_sign;  // An Int8 column. Combined rows in which it is negative are left out.
};

// Writes the rows of `inputs`, oldest first, as one part with the schema's columns, combined by its policy. The rows
// depend only on the arguments. Memory grows with the number of inputs and not with their size. Counts rows in the
// execution's progress, and stops when it is cancelled. Returns null if no row is left.
PartPtr merge_parts(const TableSchemaPtr& schema, std::vector<VisiblePart> inputs, const PartTarget& target,
                    Execution& execution, const MergeOptions& options = {});

}  // namespace varve
