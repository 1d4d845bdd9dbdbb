// expr/functions/arrays/aggregation.h: arithmetic on the states of aggregate functions.
#pragma once

#include "expr/function.h"

namespace varve {

// state + state has seen the rows of both, and state * n has seen each row n times.
BoundFunction bind_state_sum(CallSite& call);
BoundFunction bind_state_multiple(CallSite& call);

}  // namespace varve
