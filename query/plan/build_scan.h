// query/plan/build_scan.h: asks a table for the rows of a Scan step.
#pragma once

#include "query/plan/plan.h"
#include "query/table/table.h"

namespace varve::plan {

// Without the key filters, which are known only once the query runs.
TableScan make_table_scan(const Scan& scan, const ColumnSet& needed);

// Gives those of the step's columns that are `needed`. `scan` must outlive the source.
SourcePtr build_scan(const Scan& scan, const ColumnSet& needed);

}  // namespace varve::plan
