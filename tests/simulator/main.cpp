// The simulator's program. Each seed runs in a child process, so a crash is one more way for it to fail.
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <map>

#include "expr/aggregates/registry.h"
#include "expr/registry.h"
#include "tests/simulator/contract.h"
#include "tests/simulator/fakes/scheduler.h"
#include "tests/simulator/rounds.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr std::string_view kUsage = R"(Usage:
  simulator FIRST LAST [JOBS]    Run these seeds, JOBS at a time, and name those that fail.
  simulator SEED                 Run one seed, and print all that happens.
  simulator contract [ADDRESS]   Check the fake coordinator, or the ZooKeeper at ADDRESS.
)";

constexpr unsigned kRealSecondsPerSeed = 300;

class SeedRunner {
 public:
  explicit SeedRunner(std::string_view program) : program_(program) {
    // Here, so that no seed has to build them.
    FunctionRegistry::instance();
    aggregate_definitions();
  }

  bool run(uint64_t first, uint64_t last, size_t jobs) {
    for (uint64_t seed = first; seed <= last; ++seed) {
      if (seeds_.size() == jobs) await_one();
      start(seed);
    }
    while (!seeds_.empty()) await_one();
    fmt::print("{} of {} seeds failed.\n", failures_, last - first + 1);
    return failures_ == 0;
  }

 private:
  void start(uint64_t seed) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child < 0) fail("Cannot start a child process: {}.", std::strerror(errno));
    if (child == 0) {
      alarm(kRealSecondsPerSeed);
      simulate(seed, run_rounds);
      std::_Exit(EXIT_SUCCESS);
    }
    seeds_[child] = seed;
  }

  void await_one() {
    int status = 0;
    const pid_t child = waitpid(-1, &status, 0);
    if (child < 0) fail("Cannot wait for a child process: {}.", std::strerror(errno));
    const uint64_t seed = seeds_.extract(child).mapped();
    if (status == 0) return;
    ++failures_;
    if (WIFSIGNALED(status)) fmt::print("{}.\n", strsignal(WTERMSIG(status)));
    fmt::print("Seed {0} failed. Replay it with: {1} {0}\n", seed, program_);
  }

  std::string_view program_;
  std::map<pid_t, uint64_t> seeds_;  // Of the running children.
  uint64_t failures_ = 0;
};

// Empty unless all of them are numbers.
std::vector<uint32_t> parse_numbers(const std::vector<std::string>& arguments) {
  std::vector<uint32_t> numbers;
  for (const std::string_view text : arguments) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), numbers.emplace_back());
    if (error != std::errc() || end != text.end()) return {};
  }
  return numbers;
}

int run(std::string_view program, const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments.size() <= 2 && arguments.front() == "contract") {
    arguments.size() == 1 ? check_contract_of_fake() : check_contract_of_zookeeper(arguments.back());
    return EXIT_SUCCESS;
  }
  std::vector<uint32_t> numbers = parse_numbers(arguments);
  if (numbers.size() == 1) {
    show_trace();
    numbers.push_back(numbers.front());
  }
  if (numbers.size() == 2) numbers.push_back(1);
  if (numbers.size() != 3 || numbers[0] > numbers[1] || numbers[2] == 0) {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  return SeedRunner(program).run(numbers[0], numbers[1], numbers[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace varve::sim

int main(int count, char** arguments) { return varve::sim::run(arguments[0], {arguments + 1, arguments + count}); }
