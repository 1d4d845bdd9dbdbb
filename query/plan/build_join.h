// query/plan/build_join.h: turns a Join step into the join operator.
#pragma once

#include "query/plan/stream.h"

namespace varve::plan {

Stream build_join(const Join& step, Stream left, Stream right, const ColumnSet& needed, const Execution& execution);

}  // namespace varve::plan
