// query/plan/fill_step.h: the next value of a key of WITH FILL.
#pragma once

#include <functional>

#include "query/plan/plan.h"

namespace varve::plan {

// Empty for a key without WITH FILL. For one thread.
std::function<Value(const Value&)> make_fill_step(const FillColumn& key);

}  // namespace varve::plan
