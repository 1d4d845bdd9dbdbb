#include "tests/simulator/rounds.h"

#include "tests/simulator/disasters.h"
#include "tests/simulator/trace.h"
#include "tests/simulator/workload.h"

namespace varve::sim {
namespace {

constexpr int kRounds = 2;
constexpr size_t kStatementsPerClient = 12;
constexpr Time kLongestFaults = 60s;
constexpr Time kLongestRound = 30min;

void run_round(Cluster& cluster, Workload& workload, Faults& faults) {
  Disasters disasters(cluster, faults, workload.rows());
  const bool strikes_under_load = cluster.plan.strikes_under_load;
  if (!strikes_under_load) disasters.strike(*pick(cluster.members));

  size_t clients = 2 + random_below(3);
  const Time longest_pause = one_in(2) ? 30ms : 700ms;
  const auto run_client = [&] {
    for (size_t i = 0; i < kStatementsPerClient; ++i) {
      sleep(random_time(0ms, longest_pause));
      workload.send_any();
    }
    --clients;
  };
  const Time calm = now() + kLongestFaults;
  const auto run_faults = [&] { faults.inject_while([&] { return clients > 0 && now() < calm; }); };
  const auto run_disaster = [&] {
    if (strikes_under_load) disasters.strike(faults.await_acknowledgements(1 + random_below(kStatementsPerClient)));
    disasters.send_commands();
  };

  std::vector<std::function<void()>> actors(clients, run_client);
  actors.insert(actors.end(), {run_faults, run_disaster});
  run_together(actors);
  trace("The faults have stopped.");
  disasters.reveal_damage();
  workload.check_at_rest();
}

}  // namespace

void run_rounds() {
  after(kRounds * kLongestRound, [] { fail("A statement never ends."); });
  Cluster& cluster = *new Cluster(Plan::draw());
  Faults faults(cluster);
  Workload workload(cluster, faults);
  for (int round = 0; round < kRounds; ++round) run_round(cluster, workload, faults);
  trace("All is well.");
}

}  // namespace varve::sim
