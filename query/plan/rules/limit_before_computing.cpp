// A small LIMIT goes below the Compute steps under it, so they see no row that it drops. A large one stays above them,
// where they run on all workers.
#include <algorithm>
#include <utility>

#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"

namespace varve::plan {

void limit_before_computing(NodePtr& node) {
  const Limit* limit = node->as<Limit>();
  if (!limit || limit->count > kFewRows || !limit->ties.empty()) return;
  const Compute* compute = node->input().as<Compute>();
  if (!compute) return;

  // A function such as rowNumberInAllBlocks() must also see the rows that OFFSET skips.
  const auto is_deterministic = [](const Definition& each) { return each.value->is_deterministic(); };
  if (limit->offset > 0 && !std::all_of(compute->definitions.begin(), compute->definitions.end(), is_deterministic))
    return;
  std::swap(node->step, node->input().step);
  limit_before_computing(node->inputs[0]);
}

}  // namespace varve::plan
