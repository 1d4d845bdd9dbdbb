// shards/read/planning/cuts.h: what each shard may drop early, because a LIMIT or a DISTINCT above would drop it. Pure.
//
// Cuts are steps, lowest first. They only thin the rows: the steps that they stand for still run on the initiator.
#pragma once

#include <vector>

#include "query/plan/plan.h"

namespace varve::shards {

using Cuts = std::vector<plan::Step>;

// Those for the input of `step`, if `above` are those for its result.
Cuts cuts_below(const plan::Step& step, const Cuts& above);

}  // namespace varve::shards
