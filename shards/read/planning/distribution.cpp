#include "shards/read/planning/distribution.h"

#include <algorithm>
#include <utility>

#include "query/plan/columns.h"
#include "query/plan/row_estimate.h"
#include "query/plan/rules/rules.h"
#include "shards/read/planning/cuts.h"
#include "shards/read/planning/final_across_shards.h"
#include "shards/read/planning/leading_groups.h"
#include "shards/read/planning/partial_aggregate.h"
#include "shards/read/planning/sharded_scan.h"
#include "shards/read/planning/small_side.h"

namespace varve::shards {
namespace {

using plan::ColumnSet;
using plan::NodePtr;

// Not null while all the steps of a subtree can run on the shards, and no Gather has taken them yet.
using OpenScan = std::unique_ptr<ShardedScan>;

std::shared_ptr<const ClusterTable> cluster_table_of(const plan::Node& node) {
  const auto* scan = node.as<plan::Scan>();
  return scan ? std::dynamic_pointer_cast<const ClusterTable>(scan->table) : nullptr;
}

bool reads_shards(const plan::Node& node) {
  return cluster_table_of(node) ||
         std::ranges::any_of(node.inputs, [](const NodePtr& input) { return reads_shards(*input); });
}

bool counts_all_rows(const ExpressionPtr& expression) {
  return !expression->is_deterministic() &&
         (expression->is_call("rowNumberInAllBlocks") || std::ranges::any_of(expression->arguments(), counts_all_rows));
}

// Whether the shards may take on any of the step at all.
bool may_share(plan::Step& step, const ShardedScan& scan) {
  bool needs_all_rows = false;
  plan::for_each_expression(step, [&](const ExpressionPtr& value) { needs_all_rows |= counts_all_rows(value); });
  return !needs_all_rows && scan.context().settings.query_plan_enable_optimizations;
}

bool works_row_by_row(const plan::Node& node) {
  return node.as<plan::Filter>() || node.as<plan::Compute>() || node.as<plan::ArrayJoin>() || node.as<plan::Repeat>();
}

Expressions needed_columns(const plan::Node& node, ColumnSet needed) {
  Expressions columns;
  for (ExpressionPtr& column : plan::list_columns_given(node)) {
    if (needed.erase(column->column_id()) > 0) columns.push_back(std::move(column));
  }
  return columns;
}

// Does nothing if `scan` is null.
void add_gather(NodePtr& node, const OpenScan& scan, const ColumnSet& needed) {
  if (!scan) return;
  Expressions columns = needed_columns(*node, needed);
  node = plan::make_node(scan->gather(std::move(node), std::move(columns)));
}

class Distributor {
 public:
  explicit Distributor(plan::ColumnMaker& columns) : columns_(columns) {}

  // Later steps read `needed` of the node, and would drop what `cuts` drop.
  OpenScan visit(NodePtr& node, const ColumnSet& needed, const Cuts& cuts) {
    const ColumnSet input_needed = plan::needed_from_inputs(*node, needed);
    if (cluster_table_of(*node)) return visit_scan(node);
    if (node->as<plan::Join>()) return visit_join(*node, input_needed);
    if (node->inputs.size() == 1) return visit_step(*node, input_needed, cuts);
    for (NodePtr& input : node->inputs) add_gather(input, visit(input, input_needed, {}), input_needed);
    return nullptr;
  }

 private:
  OpenScan visit_scan(NodePtr& node) {
    plan::Scan& scan = *node->as<plan::Scan>();
    auto sharded = std::make_unique<ShardedScan>(scan, cluster_table_of(*node));
    if (scan.final) {
      const ShardedScan::Final combining = sharded->settle_final(scan.filter);
      if (combining.spans_shards) {
        node = plan_final_across_shards(scan, *sharded, combining.schema, columns_);
        return nullptr;
      }
      if (!combining.schema) read_without_final(scan);
    }
    sharded->choose_shards(scan.filter);
    return sharded;
  }

  static void read_without_final(plan::Scan& scan) {
    scan.final = false;
    if (const ExpressionPtr prewhere = std::exchange(scan.prewhere, nullptr))
      scan.filter = scan.filter ? make_conjunction({prewhere, scan.filter}) : prewhere;
  }

  OpenScan visit_step(plan::Node& node, const ColumnSet& input_needed, const Cuts& above) {
    NodePtr& input = node.inputs[0];
    const Cuts cuts = cuts_below(node.step, above);
    OpenScan scan = visit(input, input_needed, cuts);
    if (scan && may_share(node.step, *scan)) {
      if (works_row_by_row(node)) return scan;
      if (node.as<plan::Aggregate>()) return share_aggregate(node, std::move(scan), above);
      for (const plan::Step& cut : cuts) plan::add_step(input, cut);
    }
    add_gather(input, scan, input_needed);
    return nullptr;
  }

  // If each group lies on one shard, the shards finish it, and may go on with the steps above.
  OpenScan share_aggregate(plan::Node& node, OpenScan scan, const Cuts& cuts) {
    const plan::Aggregate& whole = *node.as<plan::Aggregate>();
    if (!whole.keys.empty() && scan->keeps_together(bare_columns(plan::values_of(whole.keys)))) return scan;

    AggregateStages stages = split_aggregate(whole, *scan, columns_);
    node.step = stages.merge;
    NodePtr& input = node.inputs[0];
    if (std::optional<plan::Gather> leading = gather_leading_groups(*input, stages, cuts, *scan)) {
      input = plan::make_node(*std::move(leading));
    } else {
      plan::add_step(input, std::move(stages.partial));
      add_gather(input, scan, plan::needed_from_inputs(node, {}));
    }
    return nullptr;
  }

  // The shards join if they can each be given the whole right side. Otherwise both sides come here.
  OpenScan visit_join(plan::Node& node, const ColumnSet& input_needed) {
    const plan::Join& join = *node.as<plan::Join>();
    NodePtr& left = node.inputs[0];
    NodePtr& right = node.inputs[1];
    if (join.strictness == JoinStrictness::all && reads_shards(*right) &&
        plan::estimate_rows(*left) <= plan::kFewRows && plan::estimate_rows(*right) > plan::kFewRows)
      plan::swap_join_sides(node);

    OpenScan scan = visit(left, input_needed, {});
    if (scan && may_share(node.step, *scan) && join.treats_left_rows_apart() && !join.keys.empty()) {
      const Expressions columns = needed_columns(*right, input_needed);
      if (std::optional<plan::Values> rows = read_if_small(*right, columns, columns_, scan->context().execution)) {
        right = plan::make_node(*std::move(rows));
        return scan;
      }
    }
    add_gather(left, scan, input_needed);
    add_gather(right, visit(right, input_needed, {}), input_needed);
    return nullptr;
  }

  plan::ColumnMaker& columns_;
};

}  // namespace

void distribute_plan(NodePtr& root, plan::ColumnMaker& columns) { Distributor(columns).visit(root, {}, {}); }

}  // namespace varve::shards
