// Logs merges of parts that this replica has. Every replica plans; the compare-and-set drops a plan that came second.
#include <algorithm>

#include "query/engines/expiry_plan.h"
#include "query/engines/merge_selection.h"
#include "replication/node/node.h"
#include "replication/replica/background/background.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// Parts that arrive in a burst are merged together, and replicas seldom plan at the same moment.
constexpr auto kPlanningPause = 300ms;
constexpr size_t kMaxQueuedMerges = 16;

struct Candidate {
  PartName name;
  std::optional<DataFilePtr> file;  // Nothing unless queries here see the part.
};
using Merges = std::vector<std::vector<PartName>>;

// A merge that waits for a source which is out of reach takes no room from the others.
size_t runnable_merges(const Replica& replica) {
  const Recipes& recipes = replica.ledger.queue().recipes();
  return std::count_if(recipes.begin(), recipes.end(), [&](const auto& recipe) {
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

}  // namespace

Task<> keep_planning_merges(Replica& replica) {
  if (replica.node.resources.merge_threads == 0) co_return;
  const std::string what = "Cannot log a merge in " + replica.paths.root;
  const Clock& clock = replica.node.runtime.clock;
  Backoff pacing(kPlanningPause, kPlanningPause);
  std::optional<uint64_t> last_insert;
  std::chrono::steady_clock::time_point quiet_from;
  for (uint64_t seen = 0;;) {
    co_await pacing.pause();
    const uint64_t newest_insert = replica.ledger.state().last_insert;
    if (std::exchange(last_insert, newest_insert) != newest_insert) quiet_from = clock.monotonic() + kQuietAfter;
    const auto until_quiet = std::chrono::ceil<std::chrono::milliseconds>(quiet_from - clock.monotonic());
    const bool is_quiet = until_quiet <= 0ms;
    const MergeLimits limits = is_quiet ? kQuietMergeLimits : MergeLimits();
    std::optional<std::chrono::milliseconds> timeout;
    co_await retry_until_done(what, [&] { return plan_merges(replica, limits, timeout); });

    if (!is_quiet) timeout = std::min(until_quiet, timeout.value_or(until_quiet));
    co_await replica.await_change(seen, timeout);
  }
}

}  // namespace varve
