// query/operators/aggregate.h: GROUP BY, and DISTINCT as its case with no aggregates.
#pragma once

#include <vector>

#include "core/run/source.h"
#include "expr/aggregates/aggregate_function.h"

namespace varve {

struct AggregateCall {
  AggregateFunctionPtr function;
  std::vector<size_t> arguments;  // Positions in the input.
};

struct Aggregation {
  std::vector<Type> input_types;
  std::vector<size_t> keys;  // Positions in the input.
  std::vector<AggregateCall> calls;
  bool in_order = false;  // Each state sees its rows in the order of the input. Only one worker aggregates then.
};

// Gives the keys and then one column for each call, in no order. With no keys it gives exactly one row.
SourcePtr make_aggregate(SourcePtr input, Aggregation aggregation, const Execution& execution);

}  // namespace varve
