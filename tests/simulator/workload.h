// tests/simulator/workload.h: all that the clients of one seed send, and the checks of what it leaves behind.
#pragma once

#include "tests/simulator/activities/rows.h"

namespace varve::sim {

class Workload {
 public:
  // Creates the tables, and chooses some of the kinds of statement.
  Workload(Cluster& cluster, Faults& faults);

  // Sends one statement. Many fibers may call it at once.
  void send_any();

  // Requires that no fault and no statement is under way. Waits until the cluster is at rest, and checks it.
  void check_at_rest();

  Rows& rows() { return *rows_; }

 private:
  void await_replicas() const;

  Client client_;
  Rows* rows_;
  std::vector<std::unique_ptr<Activity>> activities_;
  std::vector<Activity::Statement> statements_;
};

}  // namespace varve::sim
