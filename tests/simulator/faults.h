// tests/simulator/faults.h: what goes wrong. A seed has only some kinds of fault, so that none hides the others.
#pragma once

#include "tests/simulator/cluster.h"

namespace varve::sim {

class Faults {
 public:
  explicit Faults(Cluster& cluster);

  // Injects faults, which overlap, for as long as `is_wanted`. Returns when all of them are mended.
  void inject_while(const std::function<bool()>& is_wanted);

  // The worst moment for a crash is just after a promise, and chance alone would seldom hit it.
  void after_acknowledgement(Machine& machine);

  // Returns just after so many statements have succeeded, or after a lull. Mostly gives the machine of the last one.
  Machine& await_acknowledgements(size_t count);

  // Cuts the machine's power, runs `action`, and starts it again a while later.
  void while_down(Machine& machine, const std::function<void()>& action);

 private:
  using Fault = void (Faults::*)(Machine&);

  void begin(Fault fault, Machine& machine);

  // Each of these lasts for a while, and then mends what it broke.
  void crash(Machine& machine);
  void black_out(Machine& machine);
  void restart(Machine& machine);
  void erase_guest(Machine& machine);
  void freeze(Machine& machine);
  void expire_session(Machine& machine);
  void partition(Machine& machine);
  void lose_coordinator(Machine& machine);
  void hide_outcome(Machine& machine);
  void hide_outcome_of_only_copy(Machine& machine);
  void lose_messages(Machine& machine);
  void delay_messages(Machine& machine);
  void fill_disk(Machine& machine);
  void fail_disk(Machine& machine);

  void begin_disk_fault(Machine& machine);
  void take_down(Machine& machine, const std::function<void()>& end_process);
  void cut_links(const std::vector<Network::Link>& links, Time at_least = {});

  Cluster& cluster_;
  std::vector<Fault> kinds_;
  const Time longest_calm_ = 20ms * (1 << random_below(7));
  const size_t most_at_once_ = 1 + random_below(4);
  std::set<const Machine*> restarting_;
  Machine* last_acknowledging_ = nullptr;
  bool is_injecting_ = false;
  size_t unmended_ = 0;
};

}  // namespace varve::sim
