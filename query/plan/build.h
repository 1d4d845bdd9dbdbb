// query/plan/build.h: turns a plan into the operators that run it.
#pragma once

#include "query/plan/plan.h"
#include "query/select.h"

namespace varve::plan {

// `root` is an Output. The result keeps what it needs of the plan, and its `columns` are left for the caller to name.
SelectResult build(NodePtr root, const Execution& execution);

}  // namespace varve::plan
