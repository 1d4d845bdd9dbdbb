// The simulator's program. Each seed runs in a child process, so a crash is one more way for it to fail.
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "tests/simulator/contract.h"
#include "tests/simulator/trace.h"
#include "tests/simulator/workload.h"

namespace varve::sim {
namespace {

constexpr std::string_view kUsage = R"(Usage:
  simulator FIRST LAST           Run these seeds, and name those that fail.
  simulator SEED                 Run one seed, and print all that happens.
  simulator contract [ADDRESS]   Check the fake coordinator, or the ZooKeeper at ADDRESS.
)";

constexpr int kRounds = 2;
constexpr int kStatementsPerClient = 12;
constexpr int kInsertsToTrimLog = 1150;
constexpr Time kLongestRound = 30min;
constexpr unsigned kRealSecondsPerSeed = 300;

// Clients send statements while faults strike.
void run_round(Workload& workload, Faults& faults) {
  size_t clients = 2 + random_below(3);
  const Time longest_pause = one_in(2) ? 30ms : 700ms;
  const auto run_client = [&] {
    for (int i = 0; i < kStatementsPerClient; ++i) {
      sleep(random_time(0ms, longest_pause));
      workload.send_any();
    }
    --clients;
  };
  std::vector<std::function<void()>> actors(clients, run_client);
  const Time calm = now() + 60s;
  actors.emplace_back([&] { faults.inject_while([&] { return clients > 0 && now() < calm; }); });
  run_together(actors);
}

// The others trim the log past a machine that is down, so it must adopt a state when it is back.
void leave_behind(Cluster& cluster, Workload& workload) {
  Machine& absent = *cluster.members.back();
  absent.cut_power();
  for (int i = 0; i < kInsertsToTrimLog; ++i) workload.insert_events(*cluster.members.front());
  sleep(5s);
  absent.start();
}

void run_simulation() {
  after(kRounds * kLongestRound, [] { fail("A statement never ends."); });
  Cluster& cluster = *new Cluster(2 + random_below(2));
  Faults faults(cluster);
  Workload workload(cluster, faults);
  for (int round = 0; round < kRounds; ++round) {
    if (round > 0 && one_in(40)) leave_behind(cluster, workload);
    run_round(workload, faults);
    trace("The faults have stopped.");
    workload.check_at_rest();
  }
  trace("All is well.");
}

bool passes(uint64_t seed) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kRealSecondsPerSeed);
    simulate(seed, run_simulation);
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) fail("Cannot run a child process: {}.", std::strerror(errno));
  if (WIFSIGNALED(status)) fmt::print("{}.\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

bool run_seeds(std::string_view program, uint64_t first, uint64_t last) {
  uint64_t failures = 0;
  for (uint64_t seed = first; seed <= last; ++seed) {
    if (passes(seed)) continue;
    ++failures;
    fmt::print("Seed {0} failed. Replay it with: {1} {0}\n", seed, program);
  }
  fmt::print("{} of {} seeds failed.\n", failures, last - first + 1);
  return failures == 0;
}

std::optional<uint32_t> parse_seed(std::string_view text) {
  uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  return error == std::errc() && end == text.end() ? std::optional(seed) : std::nullopt;
}

int run(std::string_view program, const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 || arguments.size() == 2) {
    if (arguments.front() == "contract") {
      arguments.size() == 1 ? check_contract_of_fake() : check_contract_of_zookeeper(arguments.back());
      return EXIT_SUCCESS;
    }
    const auto first = parse_seed(arguments.front());
    const auto last = parse_seed(arguments.back());
    if (arguments.size() == 1) show_trace();
    if (first && last && *first <= *last) return run_seeds(program, *first, *last) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  fmt::print(stderr, "{}", kUsage);
  return 2;
}

}  // namespace
}  // namespace varve::sim

int main(int count, char** arguments) { return varve::sim::run(arguments[0], {arguments + 1, arguments + count}); }
