#include "shards/read/planning/small_side.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "query/operators/shapes/materialize.h"
#include "query/plan/build.h"
#include "query/plan/optimizer.h"
#include "query/plan/row_estimate.h"
#include "query/plan/totals.h"

namespace varve::shards {
namespace {

constexpr size_t kMostCopiedBytes = 16 << 20;

// Such a plan can be given up after its first rows, with little work lost.
bool only_streams(const plan::Node& node) {
  if (node.as<plan::Scan>()) return true;
  return (node.as<plan::Filter>() || node.as<plan::Compute>()) && only_streams(node.input());
}

}  // namespace

std::optional<plan::Values> read_if_small(const plan::Node& side, const Expressions& columns, plan::ColumnMaker& maker,
                                          const Execution& execution) {
  if (plan::has_totals(side) || (!only_streams(side) && plan::estimate_rows(side) > plan::kFewRows))
    return std::nullopt;
  plan::NodePtr root = plan::make_node(plan::Output{columns}, copy_plan(side));
  plan::optimize(root, maker);
  const SourcePtr rows = plan::build(std::move(root), execution).rows;

  const size_t most_bytes = std::min(kMostCopiedBytes, available_memory() / 16);
  size_t bytes = 0;
  plan::Values values{columns};
  OrderedReader reader(*rows, execution);
  while (const std::optional<Chunk> chunk = reader.next()) {
    bytes += chunk->byte_size() + chunk->rows;
    if (bytes > most_bytes) return std::nullopt;
    values.chunks.push_back(detach(*chunk));
  }
  return values;
}

plan::NodePtr copy_plan(const plan::Node& root) {
  std::vector<plan::NodePtr> inputs;
  inputs.reserve(root.inputs.size());
  for (const plan::NodePtr& input : root.inputs) inputs.push_back(copy_plan(*input));
  return std::make_unique<plan::Node>(root.step, std::move(inputs));
}

}  // namespace varve::shards
