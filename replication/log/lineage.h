// replication/log/lineage.h: whether what a replica has read is the start of the log that the coordinator now holds.
//
// It always is, until the coordinator loses data. SYSTEM RESTORE REPLICA then begins a new epoch of the log, which goes
// on from the furthest that any replica has read. A replica that has read anything else has diverged. Pure.
#pragma once

#include <map>
#include <span>
#include <string>

#include "replication/log/state.h"
#include "replication/log/table_znodes.h"

namespace varve {

// Where another replica was last seen.
struct KnownReplica {
  bool is_dropped() const { return address.empty(); }
  bool operator==(const KnownReplica&) const = default;

  std::string node;
  std::string address;
};
using KnownReplicas = std::map<std::string, KnownReplica>;  // By name.

// What a replica can say of itself without the coordinator.
struct Standing {
  std::string text() const;
  static Standing parse(std::string_view text);

  Epochs epochs;
  uint64_t next_index = 0;
  std::string mark;  // Of one entry that it has read. May be empty.
  KnownReplicas known;
};

enum class Kinship { follows, log_is_behind, diverged };
Kinship kinship(const Standing& replica, const LogHead& log);

// Which of the replicas, of which there is at least one, a new epoch goes on from; and that epoch's log.
struct Restoration {
  size_t source = 0;
  LogHead log;
};
Restoration plan_restoration(std::span<const Standing> replicas);

// Tells an entry from one that was logged under the same number after a loss. It starts with the number and a space.
std::string entry_mark(uint64_t index, const LogEntry& entry);
bool marks_differ(const std::string& left, const std::string& right);  // Not if either is unknown.

// False if no entries can lead from the one state to the other. It may miss a difference that merges have covered.
bool can_precede(const LogState& earlier, const LogState& later);

}  // namespace varve
