// query/plan/row_estimate.h: about how many rows a step gives.
#pragma once

#include <cstdint>

#include "query/plan/plan.h"

namespace varve::plan {

// Up to this many rows any plan is fast, so rules keep the one that gives them in the order that users expect.
inline constexpr uint64_t kFewRows = 100'000;

// From the sizes of the tables alone: filters and keys are taken to remove nothing. UINT64_MAX if it is unknown.
uint64_t estimate_rows(const Node& node);

}  // namespace varve::plan
