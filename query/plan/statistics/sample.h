// query/plan/statistics/sample.h: what a few granules of a MergeTree table say about all of it.
//
// The granules are spread evenly and the same each time, so a query keeps its plan. They do not count as rows read.
#pragma once

#include <optional>

#include "query/plan/plan.h"

namespace varve::plan {

struct ScanSize {
  double rows_read = 0;  // What the indexes leave.
  double rows_given = 0;
};

// Nothing if the table cannot be sampled.
std::optional<ScanSize> sample_size(const Scan& scan);

// How many different values there are in the whole table, whatever the scan's filter. Requires sample_size().
double sample_distinct(const Scan& scan, const ExpressionPtr& value);

}  // namespace varve::plan
