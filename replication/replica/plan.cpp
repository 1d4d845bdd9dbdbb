// Logs merges of parts that this replica has. Every replica plans; the compare-and-set drops a plan that came second.
#include <algorithm>

#include "query/engines/merge_selection.h"
#include "query/engines/merge_tree_base.h"
#include "replication/node/node.h"
#include "replication/replica/background.h"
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
  try {
    if (part.file && *part.file) candidate.bytes = describe_file(*part.file).bytes;
  } catch (const Error&) {
    candidate.is_available = false;
  }
  return candidate;
}

Merges choose_merges(const std::vector<Candidate>& parts, size_t count, MergeLimits limits) {
  std::vector<MergeCandidate> candidates(parts.size());
  std::transform(parts.begin(), parts.end(), candidates.begin(), measure);
  Merges merges;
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

Task<> plan_merges(Replica& replica, MergeLimits limits) {
  const size_t queued = runnable_merges(replica);
  if (!replica.storage.merges_allowed() || queued >= kMaxQueuedMerges || !replica.why_read_only().empty()) co_return;
  std::vector<Candidate> parts;
  for (const auto& [name, part] : replica.ledger.state().parts)
    parts.push_back({name, replica.shelf.find_visible(name)});
  if (parts.size() < 2) co_return;

  const Merges merges = co_await on_worker([&] { return choose_merges(parts, kMaxQueuedMerges - queued, limits); });
  if (merges.empty()) co_return;
  Proposal proposal;
  proposal.draft = [&](LogDraft& draft) {
    if (!replica.storage.merges_allowed()) return;
    for (const std::vector<PartName>& sources : merges) draft.add_merge(sources);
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
    co_await retry_until_done(what, [&] { return plan_merges(replica, limits); });

    const auto timeout = is_quiet ? std::nullopt : std::optional(until_quiet);
    co_await replica.await_change(seen, timeout);
  }
}

}  // namespace varve
