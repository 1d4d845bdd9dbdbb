// query/plan/row_order.h: whether the order of a step's rows is one that the query asked for.
#pragma once

#include "query/plan/plan.h"

namespace varve::plan {

inline bool is_sorted(const Node& node) {
  if (node.as<Sort>() || node.as<Window>()) return true;
  return !node.inputs.empty() && !node.as<Aggregate>() && is_sorted(node.input());
}

}  // namespace varve::plan
