// query/plan/rules/rules.h: the optimizer's rules. Each has a file of its own, which says what it does.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

class Statistics;

// These see the whole plan.
void derive_from_or(Node& root);
void push_down_filters(NodePtr& root);
void prune_columns(Node& root);
void aggregate_distinct(NodePtr& root);
void order_joins(NodePtr& node, Statistics& statistics);
void filter_by_join_keys(NodePtr& root, Statistics& statistics);
void read_string_lengths(Node& root, ColumnMaker& columns);

// These look at one node, and leave it alone unless it has the shape that they know.
void drop_dependent_keys(NodePtr& node);
void factor_sums(NodePtr& node, ColumnMaker& columns);
void group_by_unique_values(NodePtr& node, ColumnMaker& columns);
void aggregate_before_repeat(NodePtr& node, ColumnMaker& columns);
void count_from_metadata(NodePtr& node, ColumnMaker& columns);
void aggregate_from_bounds(NodePtr& node, ColumnMaker& columns);
void hash_smaller_side(NodePtr& node, Statistics& statistics);
void limit_before_computing(NodePtr& node);
void sort_only_top(NodePtr& node);
void sort_only_contenders(NodePtr& node);

// Requires a Join that gives all pairs.
void swap_join_sides(Node& node);

}  // namespace varve::plan
