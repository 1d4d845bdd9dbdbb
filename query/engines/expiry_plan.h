// query/engines/expiry_plan.h: which parts TTL wants merged now, and when to look again.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <span>

#include "query/engines/merge_tree_base.h"

namespace varve {

struct ExpiryPlan {
  std::set<PartName> due;
  std::optional<std::chrono::milliseconds> next_look;  // Nothing if no other part will ever be due.
};

// Blocks, for long if parts are older than a rule. Those that cannot be read are left out, and so are all once the
// execution is cancelled.
ExpiryPlan plan_expiry(const MergeTreeBase& table, const TableSchema& schema, std::span<const ActivePart> parts,
                       std::chrono::system_clock::time_point now, const Execution& execution);

}  // namespace varve
