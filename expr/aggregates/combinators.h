// expr/aggregates/combinators.h: aggregate functions that wrap another one.
#pragma once

#include "expr/aggregates/aggregate_function.h"

namespace varve {

// These change which rows `inner` sees.
AggregateFunctionPtr skip_nulls(AggregateFunctionPtr inner);
AggregateFunctionPtr with_condition(AggregateFunctionPtr inner);  // -If: the last argument.
AggregateFunctionPtr over_elements(AggregateFunctionPtr inner);   // -Array.
AggregateFunctionPtr over_states(AggregateFunctionPtr inner);     // -Merge.
AggregateFunctionPtr over_distinct(AggregateFunctionPtr inner, std::vector<Type> arguments);

// -ForEach: one result for each position of the arrays.
AggregateFunctionPtr for_each_position(AggregateFunctionPtr inner);

// -Map: one result for each key, in the order of the keys. Its argument is a Map and so is its result; or its
// arguments are an array of keys and one of values, and its result is a tuple of two such arrays.
AggregateFunctionPtr for_each_key(AggregateFunctionPtr inner, Type result_type, bool drops_defaults);

// -Resample: one result for each step of a range. The last argument says which step a row belongs to.
struct ResampleRange {
  Int128 start = 0;
  Int128 end = 0;
  Int128 step = 1;

  Int128 steps() const { return end > start ? (end - start + step - 1) / step : 0; }
};
AggregateFunctionPtr for_each_step(AggregateFunctionPtr inner, ResampleRange range);

// These change what `inner` gives.
AggregateFunctionPtr giving_state(AggregateFunctionPtr inner, Type state_type);
AggregateFunctionPtr giving_type(AggregateFunctionPtr inner, Type same_layout);
AggregateFunctionPtr default_without_rows(AggregateFunctionPtr inner, Type result_type);  // NULL if it is Nullable.

// Always NULL, for a call on an argument that can only be NULL.
AggregateFunctionPtr always_null();

}  // namespace varve
