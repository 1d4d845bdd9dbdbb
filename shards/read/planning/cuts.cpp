#include "shards/read/planning/cuts.h"

#include <algorithm>

#include "query/plan/columns.h"

namespace varve::shards {
namespace {

// Whether they ask only for so many rows, and read no column.
bool only_count(const Cuts& cuts) {
  const auto* limit = cuts.size() == 1 ? std::get_if<plan::Limit>(cuts.data()) : nullptr;
  return limit && limit->ties.empty();
}

bool start_by_sorting(const Cuts& cuts) { return !cuts.empty() && std::holds_alternative<plan::Sort>(cuts[0]); }

Cuts then(plan::Step first, Cuts rest) {
  rest.insert(rest.begin(), std::move(first));
  return rest;
}

Cuts below_limit(const plan::Limit& step) {
  if (step.end() == SIZE_MAX) return {};
  return then(plan::Limit{.count = step.end(), .ties = step.ties}, {});
}

// A row that a shard keeps and the initiator drops gives way to a better one, so a count above still holds.
Cuts below_limit_by(const plan::LimitBy& step, const Cuts& above) {
  const plan::LimitBy cut{.keys = step.keys, .count = plan::Limit{step.offset, step.count}.end()};
  return then(cut, step.offset == 0 && only_count(above) ? above : Cuts());
}

Cuts below_sort(const plan::Sort& step, const Cuts& above) {
  return above.empty() || start_by_sorting(above) ? Cuts() : then(step, above);
}

// A sort may read the step's own columns. It is never added below it, where it only tells an aggregation what is
// wanted.
Cuts below_compute(const plan::Compute& step, const Cuts& above) {
  const auto is_deterministic = [](const plan::Definition& each) { return each.value->is_deterministic(); };
  return (only_count(above) || start_by_sorting(above)) && std::ranges::all_of(step.definitions, is_deterministic)
             ? above
             : Cuts();
}

}  // namespace

Cuts cuts_below(const plan::Step& step, const Cuts& above) {
  if (const auto* limit = std::get_if<plan::Limit>(&step)) return below_limit(*limit);
  if (const auto* limit_by = std::get_if<plan::LimitBy>(&step)) return below_limit_by(*limit_by, above);
  if (const auto* distinct = std::get_if<plan::Distinct>(&step)) return below_limit_by({distinct->keys}, above);
  if (const auto* sort = std::get_if<plan::Sort>(&step)) return below_sort(*sort, above);
  if (const auto* compute = std::get_if<plan::Compute>(&step)) return below_compute(*compute, above);
  return {};
}

}  // namespace varve::shards
