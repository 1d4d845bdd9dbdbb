// storage/merge/distinct.h: writes a part again with fewer rows, for OPTIMIZE ... DEDUPLICATE and CLEANUP.
#pragma once

#include <vector>

#include "core/run/execution.h"
#include "storage/scan/scan.h"

namespace varve {

struct Thinning {
  std::shared_ptr<const Expression> filter;  // May be null. Its inputs are positions in the schema.

  // Of rows that are equal in these columns, the first is kept. Empty keeps all. They include all that the keys read.
  std::vector<size_t> distinct_by;
};

// Returns null if no row is left. Memory grows with the longest run of equal sorting keys.
PartPtr thin_part(const TableSchemaPtr& schema, const VisiblePart& input, const Thinning& thinning,
                  const PartTarget& target, Execution& execution);

}  // namespace varve
