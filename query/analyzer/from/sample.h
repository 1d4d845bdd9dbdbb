// query/analyzer/from/sample.h: SAMPLE, as a range of the table's SAMPLE BY key.
#pragma once

#include "query/analyzer/names/scope.h"
#include "query/table/sharded_table.h"

namespace varve::analyzer {

struct Sample {
  ExpressionPtr condition;  // Null if the sample is the whole table.
  double factor = 1;        // How many rows of the table each of its rows stands for.
};

// `key` is null if the table has none.
Sample bind_sample(const ast::TableSource& source, const ExpressionPtr& key, const plan::Scan& scan, Scope& scope);

// For a table whose shards take the sample.
ShardedClauses::Sample bind_sample_ratios(const ast::TableSource& source, Scope& scope);

}  // namespace varve::analyzer
