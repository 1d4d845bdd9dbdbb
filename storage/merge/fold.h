// storage/merge/fold.h: combines the values of rows with equal keys, one column at a time.
//
// Each function returns the flat vector `column`, with the first row of each tie replaced by the tie's result.
#pragma once

#include <span>

#include "expr/aggregates/aggregate_function.h"
#include "storage/merge/row_keys.h"

namespace varve {

// `results` has a row for each tie.
Vector with_results(const Vector& column, const Vector& results, Rows order, std::span<const Tie> ties);

// Integers wrap around. NULLs are skipped, so a sum is NULL only if all its rows are.
Vector sum_ties(const Vector& column, Rows order, std::span<const Tie> ties);

// The function of a column whose type is AggregateFunction or SimpleAggregateFunction.
AggregateFunctionPtr bind_column_aggregate(const Type& type);

Vector aggregate_ties(const AggregateFunction& function, const Vector& column, Rows order, std::span<const Tie> ties);

}  // namespace varve
