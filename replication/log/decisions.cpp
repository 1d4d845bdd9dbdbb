#include "replication/log/decisions.h"

#include <algorithm>

#include "config/settings.h"
#include "query/engines/merge_selection.h"

namespace varve {
namespace {

constexpr uint64_t kLeastBytesLeftToAuthor = 1 << 20;

// The author may have a queue of merges, or have stopped them.
constexpr int64_t kAuthorPatienceSeconds = 30;
constexpr uint64_t kSlowestAuthorBytesPerSecond = 1 << 20;

// Takes one step towards a single part, and returns its sources.
std::vector<PartName> merge_some(std::vector<LogPart>& parts) {
  std::vector<MergeCandidate> candidates;
  candidates.reserve(parts.size());
  for (const LogPart& part : parts) candidates.push_back({part.name.partition, part.bytes});
  const MergeRange range = select_step_to_one_part(candidates);

  std::vector<PartName> sources;
  uint64_t bytes = 0;
  for (size_t i = range.begin; i < range.end; ++i) {
    sources.push_back(parts[i].name);
    bytes += parts[i].bytes;
  }
  parts[range.begin] = {PartName::merged(sources), bytes};
  parts.erase(parts.begin() + range.begin + 1, parts.begin() + range.end);
  return sources;
}

}  // namespace

std::vector<ReplicaReport> rank_sources(std::vector<ReplicaReport> replicas) {
  std::stable_sort(replicas.begin(), replicas.end(), [](const ReplicaReport& left, const ReplicaReport& right) {
    if (left.log_pointer != right.log_pointer) return left.log_pointer > right.log_pointer;
    return left.queue_size < right.queue_size;
  });
  return replicas;
}

bool is_left_to_author(const MergeFacts& facts) {
  const auto patience =
      kAuthorPatienceSeconds + static_cast<int64_t>(facts.source_bytes / kSlowestAuthorBytesPerSecond);
  return facts.has_active_author && facts.source_bytes >= kLeastBytesLeftToAuthor && facts.age_seconds < patience;
}

std::vector<MergeStep> merge_steps(const MergeFacts& facts) {
  if (!facts.merges_allowed) return {MergeStep::gather, MergeStep::fetch};
  if (is_left_to_author(facts)) return {MergeStep::await};
  // With most of the bytes still to move, the result costs no more network than its sources, and no CPU.
  const bool is_overdue = facts.has_active_author && facts.source_bytes >= kLeastBytesLeftToAuthor;
  if (is_overdue || facts.missing_bytes > facts.source_bytes / 2) return {MergeStep::fetch, MergeStep::merge};
  return {MergeStep::merge, MergeStep::fetch};
}

std::vector<std::vector<PartName>> merges_for_optimize(const LogState& state,
                                                       const std::optional<std::string>& partition, bool final) {
  std::map<std::string, std::vector<LogPart>> partitions;
  for (const auto& [name, part] : state.parts) {
    if (!partition || name.partition == *partition) partitions[name.partition].push_back(part);
  }
  std::vector<std::vector<PartName>> merges;
  for (auto& [id, parts] : partitions) {
    if (parts.size() == 1 && !final) continue;
    do {
      merges.push_back(merge_some(parts));
    } while (parts.size() > 1);
  }
  return merges;
}

QueueEntry plan_adoption(const LogState& state, const std::set<PartName>& visible, Recipes recipes) {
  QueueEntry entry{.index = state.next_index - 1, .kind = EntryKind::adopt, .recipes = std::move(recipes)};
  for (const auto& [name, part] : state.parts) {
    if (!visible.contains(name)) entry.adds.push_back(part);
  }
  for (const PartName& name : visible) {
    if (!state.parts.contains(name)) entry.removes.push_back(name);
  }
  return entry;
}

Detachment adopt_detached(const std::set<PartName>& ours, const std::set<PartName>& theirs,
                          const std::vector<PartName>& removed) {
  Detachment change;
  std::ranges::set_difference(ours, theirs, std::back_inserter(change.ignored));
  std::ranges::copy_if(removed, std::back_inserter(change.detached),
                       [&](const PartName& name) { return theirs.contains(name); });
  return change;
}

size_t required_copies(uint64_t insert_quorum, size_t replicas) {
  return insert_quorum == Settings::kMajority ? replicas / 2 + 1 : std::max<size_t>(insert_quorum, 1);
}

}  // namespace varve
