// tests/simulator/plan.h: the choices of a seed that decide what else it may do, and what its checks may demand.
#pragma once

#include <cstdint>

namespace varve::sim {

// A loss of stored state. Unlike a fault it does not pass, so the servers must repair it.
enum class Disaster : uint8_t {
  none,
  erased_disk,
  damaged_part,
  damaged_journal_copy,
  erased_replica_znodes,
  erased_table_znodes,
  erased_zookeeper,
  lost_journal,
};

struct Plan {
  static Plan draw();

  // Whether the disaster may take the only copy of a part.
  bool may_lose_parts() const { return strikes_under_load && disaster == Disaster::erased_disk; }

  uint64_t members = 2;
  uint64_t kept_log_entries = 0;
  bool has_view = false;
  bool has_ttl = false;
  Disaster disaster = Disaster::none;  // It strikes once in each round.
  bool strikes_under_load = false;     // Otherwise as the round begins, when every replica has every part.
};

}  // namespace varve::sim
