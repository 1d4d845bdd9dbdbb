#include "tests/simulator/faults.h"

#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

// Some faults outlast every timeout, and most do not.
void last_a_while() { sleep(one_in(8) ? random_time(1s, 30s) : random_time(1ms, 500ms)); }

// A server is idle nearly all the time, so counting its steps finds the middle of some work more often than a clock.
void await_busy_moment(Machine& machine) {
  Process& process = machine.process();
  process.awaited_step = process.steps + 1 + random_below(100);
  wait(&process.steps, now() + (process.is_alive ? 5s : 1s));
}

}  // namespace

Faults::Faults(Cluster& cluster) : cluster_(cluster) {
  while (kinds_.empty()) {
    for (const Fault fault : {&Faults::crash, &Faults::black_out, &Faults::restart, &Faults::erase_guest,
                              &Faults::freeze, &Faults::expire_session, &Faults::partition, &Faults::lose_coordinator,
                              &Faults::hide_outcome, &Faults::hide_outcome_of_only_copy, &Faults::lose_messages,
                              &Faults::delay_messages, &Faults::fill_disk, &Faults::fail_disk}) {
      if (one_in(2)) kinds_.push_back(fault);
    }
  }
}

void Faults::inject_while(const std::function<bool()>& is_wanted) {
  is_injecting_ = true;
  while (is_wanted()) {
    while (unmended_ >= most_at_once_) wait(&unmended_);
    Machine& machine = pick(cluster_.machines);
    await_busy_moment(machine);
    begin(pick(kinds_), machine);
    sleep(random_time(0ms, longest_calm_));
  }
  is_injecting_ = false;
  while (unmended_ > 0) wait(&unmended_);
}

Machine& Faults::await_acknowledgements(size_t count) {
  while (count > 0 && wait(static_cast<const void*>(&last_acknowledging_), now() + 5s)) --count;
  return last_acknowledging_ != nullptr && !one_in(3) ? *last_acknowledging_ : *pick(cluster_.members);
}

void Faults::while_down(Machine& machine, const std::function<void()>& action) {
  while (restarting_.contains(&machine)) sleep(50ms);
  take_down(machine, [&] {
    machine.cut_power();
    action();
  });
}

void Faults::after_acknowledgement(Machine& machine) {
  last_acknowledging_ = &machine;
  wake(static_cast<const void*>(&last_acknowledging_));
  if (is_injecting_ && one_in(30)) begin(one_in(2) ? &Faults::crash : &Faults::black_out, machine);
}

void Faults::begin(Fault fault, Machine& machine) {
  ++unmended_;
  spawn(current_process(), [this, fault, &machine] {
    (this->*fault)(machine);
    --unmended_;
    wake(&unmended_);
  });
}

void Faults::take_down(Machine& machine, const std::function<void()>& end_process) {
  if (!restarting_.insert(&machine).second) return;
  end_process();
  last_a_while();
  machine.start();
  restarting_.erase(&machine);
}

void Faults::crash(Machine& machine) {
  take_down(machine, [&] { one_in(3) ? machine.kill() : machine.cut_power(); });
}

void Faults::restart(Machine& machine) {
  if (machine.is_up()) take_down(machine, [&] { machine.stop(); });
}

// The guest takes no INSERTs, so it never has the only copy of a row.
void Faults::erase_guest(Machine& /*machine*/) {
  take_down(cluster_.guest(), [&] {
    cluster_.guest().kill();
    cluster_.guest().erase_disk();
  });
}

void Faults::black_out(Machine& /*machine*/) {
  for (Machine& each : cluster_.machines) begin(&Faults::crash, each);
}

void Faults::freeze(Machine& machine) {
  const Time time = random_time(10ms, 2 * kSessionTimeout);
  trace("{} freezes for {} ms.", machine.name, time / 1ms);
  machine.process().frozen_until = now() + time;
  sleep(time);
}

void Faults::expire_session(Machine& machine) { cluster_.zookeeper.expire_sessions_of(machine.name); }

void Faults::partition(Machine& machine) {
  std::vector<std::string> others{kCoordinatorHost};
  for (const Machine& other : cluster_.machines) {
    if (&other != &machine) others.push_back(other.name);
  }
  std::vector<Network::Link> links;
  for (const std::string& other : others) {
    if (one_in(2)) links.emplace_back(machine.name, other);
    if (one_in(2)) links.emplace_back(other, machine.name);
  }
  cut_links(links);
}

void Faults::lose_coordinator(Machine& /*machine*/) {
  std::vector<Network::Link> links;
  links.reserve(cluster_.machines.size());
  for (const Machine& each : cluster_.machines) links.emplace_back(each.name, kCoordinatorHost);
  cut_links(links);
}

// The reply to a commit is lost, and ZooKeeper may then stay away for longer than the statement waits.
void Faults::hide_outcome(Machine& machine) {
  cluster_.zookeeper.await_commit_of(machine.name, now() + 2s);
  cut_links({{kCoordinatorHost, machine.name}}, random_time(0s, 15s));
}

// The same while no peer can take a copy, so that the writer's files are all that there is of the commit.
void Faults::hide_outcome_of_only_copy(Machine& machine) {
  std::vector<Network::Link> to_peers;
  for (const Machine& other : cluster_.machines) {
    if (&other != &machine) to_peers.emplace_back(machine.name, other.name);
  }
  const auto isolate = [&] { cut_links(to_peers, 15s); };
  const auto hide = [&] {
    cluster_.zookeeper.await_commit_of(machine.name, now() + 5s);
    cut_links({{kCoordinatorHost, machine.name}}, 9s);
  };
  run_together({isolate, hide});
}

void Faults::cut_links(const std::vector<Network::Link>& links, Time at_least) {
  std::multiset<Network::Link>& cut = cluster_.network.cut;
  for (const Network::Link& link : links) {
    trace("The link from {} to {} is cut.", link.first, link.second);
    cut.insert(link);
  }
  sleep(at_least);
  last_a_while();
  for (const Network::Link& link : links) {
    trace("The link from {} to {} is mended.", link.first, link.second);
    cut.erase(cut.find(link));
  }
}

void Faults::lose_messages(Machine& /*machine*/) {
  cluster_.network.loss_odds = 5 + random_below(50);
  trace("One message in {} is lost.", cluster_.network.loss_odds);
  last_a_while();
  cluster_.network.loss_odds = 0;
}

void Faults::delay_messages(Machine& /*machine*/) {
  cluster_.network.delay_odds = 5 + random_below(50);
  trace("One message in {} is late.", cluster_.network.delay_odds);
  last_a_while();
  cluster_.network.delay_odds = 0;
}

void Faults::begin_disk_fault(Machine& machine) {
  ++machine.disk_faults;
  cluster_.has_started_on_faulty_disk |= machine.process().is_alive && !machine.is_up();
}

void Faults::fill_disk(Machine& machine) {
  trace("The disk of {} fills.", machine.name);
  begin_disk_fault(machine);
  machine.disk.set_capacity(machine.disk.used_bytes() + random_below(2000));
  last_a_while();
  trace("The disk of {} has room.", machine.name);
  machine.disk.set_capacity(UINT64_MAX);
  --machine.disk_faults;
}

void Faults::fail_disk(Machine& machine) {
  trace("The disk of {} starts to fail.", machine.name);
  begin_disk_fault(machine);
  const bool for_good = one_in(2);
  machine.disk.fail_after(random_below(20), for_good);
  last_a_while();
  trace("The disk of {} works.", machine.name);
  machine.disk.stop_failing();
  --machine.disk_faults;
}

}  // namespace varve::sim
