// Logs merges of parts that this replica has. Every replica plans; the compare-and-set drops a plan that came second.
#include <algorithm>

#include "query/engines/expiry_plan.h"
#include "query/engines/merge_pace.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/background/merge_facts.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// A plan follows the last one after a pause or after some entries, so parts that arrive in a burst are merged together.
// Both are drawn at random, up to twice these, so replicas seldom plan at the same moment.
constexpr auto kPlanningPause = 150ms;
constexpr uint64_t kPlanningEntries = 12;
constexpr size_t kMaxQueuedMerges = 16;

struct Candidate {
  PartName name;
  std::optional<DataFilePtr> file;  // Nothing unless queries here see the part.
};
using Merges = std::vector<std::vector<PartName>>;

// A merge takes no room from the others if it waits for a source which is out of reach, or is another replica's work.
size_t runnable_merges(const Replica& replica) {
  const Recipes& recipes = replica.ledger.queue().recipes();
  return std::count_if(recipes.begin(), recipes.end(), [&](const auto& recipe) {
    if (is_left_to_author(merge_facts(replica, recipe.first, recipe.second.sources))) return false;
    const auto is_on_hand = [&](const LogPart& source) { return replica.shelf.find(source).has_value(); };
    return std::all_of(recipe.second.sources.begin(), recipe.second.sources.end(), is_on_hand);
  });
}

// Blocks, to read the part's footer.
MergeCandidate measure(const Candidate& part) {
  MergeCandidate candidate{.partition = part.name.partition, .is_available = part.file.has_value()};
  if (part.file && *part.file && (*part.file)->health() != DataFile::Health::sound) candidate.is_available = false;
  try {
    if (part.file && *part.file) candidate.bytes = describe_file(*part.file).bytes;
  } catch (const Error&) {
    candidate.is_available = false;
  }
  return candidate;
}

Merges choose_merges(const std::vector<Candidate>& parts, const std::set<PartName>& expired, size_t count,
                     MergeLimits limits) {
  std::vector<MergeCandidate> candidates(parts.size());
  std::transform(parts.begin(), parts.end(), candidates.begin(), measure);
  Merges merges;
  for (size_t i = 0; i < parts.size() && merges.size() < count; ++i) {
    if (!expired.contains(parts[i].name)) continue;
    merges.push_back({parts[i].name});
    candidates[i].is_available = false;
  }
  while (merges.size() < count) {
    const std::optional<MergeRange> range = select_merge(candidates, limits);
    if (!range) break;
    merges.emplace_back();
    for (size_t i = range->begin; i < range->end; ++i) {
      merges.back().push_back(parts[i].name);
      candidates[i].is_available = false;
    }
  }
  return merges;
}

Task<ExpiryPlan> find_expired(Replica& replica, const TableSchema& schema, const std::vector<Candidate>& parts) {
  if (schema.ttl_rules.empty()) co_return ExpiryPlan();
  std::vector<ActivePart> with_rows;
  for (const Candidate& part : parts) {
    if (part.file && *part.file) with_rows.push_back({part.name, *part.file});
  }
  const auto execution = std::make_shared<Execution>(replica.node.resources.pool, 1);
  const uint64_t registration = replica.scope.on_cancel([execution] { execution->cancel(); });
  const auto now = replica.node.runtime.clock.now();
  ExpiryPlan plan =
      co_await on_worker([&] { return plan_expiry(replica.storage, schema, with_rows, now, *execution); });
  replica.scope.forget(registration);
  co_return plan;
}

// Sets `next_look` to when the next part expires.
Task<> plan_merges(Replica& replica, MergeLimits limits, std::optional<std::chrono::milliseconds>& next_look) {
  const size_t queued = runnable_merges(replica);
  if (!replica.storage.merges_allowed() || queued >= kMaxQueuedMerges || !replica.why_read_only().empty()) co_return;
  std::vector<Candidate> parts;
  for (const auto& [name, part] : replica.ledger.state().parts)
    parts.push_back({name, replica.shelf.find_visible(name)});
  const MergeTreeBase& storage = replica.storage;
  const TableStatePtr state = replica.catalog.snapshot()->find_table(replica.local_id);
  if (!state) co_return;
  const TableSchemaPtr schema = storage.schema_of(storage.definition_of(*state));
  const ExpiryPlan expiry = co_await find_expired(replica, *schema, parts);
  next_look = expiry.next_look;
  if (parts.size() < 2 && expiry.due.empty()) co_return;

  limits.max_result_bytes = schema->merging.max_result_bytes;
  const Merges merges =
      co_await on_worker([&] { return choose_merges(parts, expiry.due, kMaxQueuedMerges - queued, limits); });
  if (merges.empty()) co_return;
  Proposal proposal;
  proposal.draft = [&](LogDraft& draft) {
    if (!replica.storage.merges_allowed() || replica.hold.stops_merges()) return;
    const int64_t now = storage.ttl_time(replica.node.runtime.clock.now());
    for (const std::vector<PartName>& sources : merges) draft.add_merge(sources, now);
  };
  co_await replica.node.appender.append(replica, std::move(proposal));
}

MergePace::Totals totals_of(const LogState& state) {
  MergePace::Totals totals;
  for (const auto& [partition, next_block] : state.next_blocks) totals.blocks += next_block;
  for (const auto& [name, part] : state.parts) totals.bytes += part.bytes;
  return totals;
}

Task<> pause_planning(const Replica& replica, uint64_t planned_at) {
  const uint64_t due_at = planned_at + kPlanningEntries + replica.node.runtime.random() % kPlanningEntries;
  const auto pause =
      kPlanningPause + 1ms * static_cast<int64_t>(replica.node.runtime.random() % kPlanningPause.count());
  co_await replica.wait_until([&] { return replica.ledger.log_pointer() >= due_at; }, pause);
}

}  // namespace

Task<> keep_planning_merges(Replica& replica) {
  if (replica.node.resources.merge_threads == 0) co_return;
  const std::string what = "Cannot log a merge in " + replica.paths.root;
  const Clock& clock = replica.node.runtime.clock;
  MergePace pace;
  uint64_t planned_at = replica.ledger.log_pointer();
  for (uint64_t seen = 0;;) {
    co_await pause_planning(replica, planned_at);
    planned_at = replica.ledger.log_pointer();
    const auto now = clock.monotonic();
    pace.observe(totals_of(replica.ledger.state()), now);
    std::optional<std::chrono::milliseconds> timeout;
    co_await retry_until_done(what, [&] { return plan_merges(replica, pace.limits(now), timeout); });

    if (const auto change = pace.time_to_change(now)) timeout = std::min(*change, timeout.value_or(*change));
    co_await replica.await_change(seen, timeout);
  }
}

}  // namespace varve
