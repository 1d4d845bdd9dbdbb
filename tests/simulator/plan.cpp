#include "tests/simulator/plan.h"

#include <array>

#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {

Plan Plan::draw() {
  static constexpr std::array kDisasters{Disaster::erased_disk,           Disaster::erased_disk,
                                         Disaster::damaged_part,          Disaster::damaged_journal_copy,
                                         Disaster::erased_replica_znodes, Disaster::erased_table_znodes,
                                         Disaster::erased_zookeeper,      Disaster::lost_journal};
  Plan plan;
  plan.members = 2 + random_below(2);
  plan.kept_log_entries = one_in(4) ? 5 + random_below(20) : 1000;  // With few, replicas often fall behind the log.
  plan.has_view = one_in(4);
  plan.has_ttl = one_in(4);
  plan.disaster = one_in(2) ? pick(kDisasters) : Disaster::none;
  // ZooKeeper has the only queue of DDL, and a journal the only record of what a statement was about to change.
  const bool needs_rest = plan.disaster == Disaster::erased_zookeeper || plan.disaster == Disaster::lost_journal;
  plan.strikes_under_load = !needs_rest && !one_in(3);
  return plan;
}

}  // namespace varve::sim
