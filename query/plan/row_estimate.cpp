#include "query/plan/row_estimate.h"

#include <algorithm>

#include "query/table/table.h"

namespace varve::plan {

uint64_t estimate_rows(const Node& node) {
  if (const auto* scan = node.as<Scan>()) return scan->table->row_count(*scan->context).value_or(UINT64_MAX);
  if (node.as<Gather>()) return UINT64_MAX;
  if (const auto* aggregate = node.as<Aggregate>(); aggregate && aggregate->keys.empty()) return 1;

  uint64_t rows = 0;
  if (const auto* values = node.as<Values>()) {
    for (const Chunk& chunk : values->chunks) rows += chunk.rows;
  }
  for (const NodePtr& input : node.inputs) rows += std::min(estimate_rows(*input), UINT64_MAX - rows);
  if (const auto* limit = node.as<Limit>()) rows = std::min<uint64_t>(rows, limit->count);
  return rows;
}

}  // namespace varve::plan
