// replication/log/decisions.h: what a replica does next, as pure functions of facts that the caller gathers.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "replication/log/state.h"

namespace varve {

// What a replica says of itself in the coordinator.
struct ReplicaReport {
  std::string name;
  std::string address;
  uint64_t log_pointer = 0;
  uint64_t queue_size = 0;
};

// The order in which to ask for a part or a state: the largest log_pointer first, and then the shortest queue.
std::vector<ReplicaReport> rank_sources(std::vector<ReplicaReport> replicas);

struct MergeFacts {
  uint64_t source_bytes = 0;
  uint64_t missing_bytes = 0;  // Of the sources that are neither here nor on their way.
  bool merges_allowed = true;
  bool has_active_author = false;  // Another replica logged the merge, and that one is active.
  int64_t age_seconds = 0;         // Of its entry.
};

enum class MergeStep {
  merge,   // Obtain the sources, and merge them.
  gather,  // Obtain the sources, so that queries see their rows, and leave the merge for later.
  fetch,   // Fetch the result.
  await,   // Fetch the result if a peer has it by now. If none has, gather: that is no failure.
};

// Fetching costs far less CPU than merging, so a large merge is done once: by the replica that logged it.
bool is_left_to_author(const MergeFacts& facts);

// The ways to deal with a logged merge, best first. Each is tried if the one before it fails.
std::vector<MergeStep> merge_steps(const MergeFacts& facts);

// The merges that leave one part in each partition, or in the given one. Only FINAL rewrites a lone part.
std::vector<std::vector<PartName>> merges_for_optimize(const LogState& state,
                                                       const std::optional<std::string>& partition, bool final);

// The queue entry that takes a replica from the parts that it has to a peer's `state`. `recipes` are the merges that
// the peer has not finished: their results may exist nowhere, while this replica holds the only copy of a source.
QueueEntry plan_adoption(const LogState& state, const std::set<PartName>& visible, Recipes recipes);

// What an adoption does to the detached parts. Those that the peer lacks may be back in the table, or may be the only
// copy. `removed` are the parts that the adoption takes from queries.
Detachment adopt_detached(const std::set<PartName>& ours, const std::set<PartName>& theirs,
                          const std::vector<PartName>& removed);

// How many replicas must hold an INSERT before it commits. `insert_quorum` may be Settings::kMajority.
size_t required_copies(uint64_t insert_quorum, size_t replicas);

}  // namespace varve
