// Runs DISTINCT as an aggregation, on all workers. It stays a stream where a LIMIT can stop it early, and where its
// input is sorted or small, because an aggregation does not keep the order.
#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/row_order.h"
#include "query/plan/rules/rules.h"
#include "query/plan/totals.h"

namespace varve::plan {
namespace {

void rewrite(Node& node, bool may_stop_early) {
  const Distinct* distinct = node.as<Distinct>();
  if (distinct && !may_stop_early && !is_sorted(node) && !has_totals(node) && estimate_rows(node) > kFewRows) {
    node.step = Aggregate{.keys = pair_up(distinct->keys, distinct->keys)};
  }
  if (node.as<Limit>()) may_stop_early = true;
  if (node.as<Sort>() || node.as<Aggregate>()) may_stop_early = false;
  for (const NodePtr& input : node.inputs) rewrite(*input, may_stop_early);
}

}  // namespace

void aggregate_distinct(NodePtr& root) { rewrite(*root, false); }

}  // namespace varve::plan
