// tests/simulator/disasters.h: losses of stored state, and the few commands that an operator owes some of them.
//
// A round has one at most, so another copy of whatever was copied survives it.
#pragma once

#include "tests/simulator/activities/rows.h"

namespace varve::sim {

class Disasters {
 public:
  Disasters(Cluster& cluster, Faults& faults, Rows& rows) : cluster_(cluster), faults_(faults), rows_(rows) {}

  // Returns once the plan's disaster has struck `machine`, or the cluster.
  void strike(Machine& machine);

  // Sends the commands that it needs, until they succeed. Faults may be under way.
  void send_commands();

  // For when the faults have stopped: finds damage that nothing has read yet.
  void reveal_damage();

 private:
  void erase_disk(Machine& machine);
  void damage_part(Machine& machine);
  void damage_journal_copy(Machine& machine);
  void lose_journal(Machine& machine);

  Cluster& cluster_;
  Faults& faults_;
  Rows& rows_;
};

}  // namespace varve::sim
