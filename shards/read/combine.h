// shards/read/combine.h: applies a table's combining policy to the sorted rows of several shards.
#pragma once

#include <map>

#include "core/run/source.h"
#include "storage/part/table_schema.h"

namespace varve::shards {

// The rows have `values` columns, and then one for each element of the sorting key.
struct CombinedLayout {
  TableSchemaPtr schema;
  size_t values = 0;
  std::map<size_t, size_t> stored;  // For a position in the schema, the position in the rows.
  size_t shard_number = 0;          // The position of _shard_num.
};

// `sorted` is in the order of the key, and then of the shards. Gives only the values. `layout` must outlive the result.
SourcePtr combine_sorted(SourcePtr sorted, const CombinedLayout& layout, const Execution& execution);

}  // namespace varve::shards
