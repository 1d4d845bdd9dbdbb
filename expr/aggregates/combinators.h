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

// These change what `inner` gives.
AggregateFunctionPtr giving_state(AggregateFunctionPtr inner, Type state_type);
AggregateFunctionPtr giving_type(AggregateFunctionPtr inner, Type same_layout);
AggregateFunctionPtr default_without_rows(AggregateFunctionPtr inner, Type result_type);  // NULL if it is Nullable.

// Always NULL, for a call on an argument that can only be NULL.
AggregateFunctionPtr always_null();

}  // namespace varve
