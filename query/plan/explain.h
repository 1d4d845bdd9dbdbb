// query/plan/explain.h: a plan as text, one line for each step and its details indented below it.
#pragma once

#include <string>
#include <vector>

#include "query/plan/plan.h"

namespace varve::plan {

struct ExplainOptions {
  bool indexes = false;  // Also says how much of each table its indexes leave to be read.
  size_t workers = 0;    // If not 0, names the operators and how many workers run each.
};

std::vector<std::string> explain(const Node& root, const ExplainOptions& options);

// For each scan of a table with parts: its database and name, and the parts, rows and granules that it would read.
std::vector<std::vector<Value>> explain_estimates(const Node& root);

}  // namespace varve::plan
