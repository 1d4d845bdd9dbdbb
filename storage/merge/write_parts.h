// storage/merge/write_parts.h: from inserted rows to parts.
#pragma once

#include <vector>

#include "core/run/execution.h"
#include "storage/part/part.h"

namespace varve {

// Splits `chunks`, which have all the schema's columns in any form, by partition. Then sorts and combines each
// partition's rows and writes them as one part, on all the execution's workers. Rows with equal keys keep their order.
// The parts are in the order of split_by_partition(); a partition whose rows all cancel out has none.
std::vector<PartPtr> write_parts(const TableSchema& schema, std::vector<Chunk> chunks, const PartTarget& target,
                                 const Execution& execution);

// The same, for rows that are split already. Slices of one partition become one part, with their rows in that order.
std::vector<PartPtr> write_slices(const TableSchema& schema, std::vector<PartitionRows> slices,
                                  const PartTarget& target, const Execution& execution);

}  // namespace varve
