// Coroutines on one thread with a clock that jumps, and the names of znodes.
#include <catch2/catch.hpp>
#include <deque>

#include "core/error.h"
#include "replication/async/scope.h"
#include "replication/coordinator/coordinator.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Trace = std::vector<int>;

class World final : public Executor, public Clock {
 public:
  void post(std::function<void()> action) override { ready_.push_back(std::move(action)); }
  std::chrono::system_clock::time_point now() const override { return std::chrono::system_clock::time_point(time_); }
  std::chrono::steady_clock::time_point monotonic() const override {
    return std::chrono::steady_clock::time_point(time_);
  }
  void call_after(std::chrono::milliseconds delay, std::function<void()> action) override {
    timers_.emplace(time_ + delay, std::move(action));
  }

  void run_until(std::chrono::milliseconds end) {
    while (!ready_.empty() || (!timers_.empty() && timers_.begin()->first <= end)) {
      if (ready_.empty()) {
        time_ = timers_.begin()->first;
        post(std::move(timers_.extract(timers_.begin()).mapped()));
      }
      const std::function<void()> action = std::move(ready_.front());
      ready_.pop_front();
      action();
    }
    time_ = end;
  }

 private:
  std::deque<std::function<void()>> ready_;
  std::multimap<std::chrono::milliseconds, std::function<void()>> timers_;
  std::chrono::milliseconds time_{0};
};

struct Fixture {
  std::shared_ptr<World> world = std::make_shared<World>();
  Runtime runtime{world, world, *world, [] { return uint64_t{0}; }};
  Scope scope{runtime};
  Trace trace;
};

// Notes `mark` after the delay, or its negative if it is cancelled.
Task<> note_after(std::chrono::milliseconds delay, int mark, Trace& trace) {
  try {
    co_await sleep_for(delay);
    trace.push_back(mark);
  } catch (const Error&) {
    trace.push_back(-mark);
    throw;
  }
}

Task<> fail() {
  co_await on_worker([] { throw Error(ErrorCode::NOT_ENOUGH_SPACE, "Full."); });
}

Task<> run_three(Trace& trace) {
  std::vector<Task<>> tasks;
  tasks.push_back(note_after(2h, 2, trace));
  tasks.push_back(fail());
  tasks.push_back(note_after(1h, 1, trace));
  try {
    co_await when_all(std::move(tasks));
  } catch (const Error& error) {
    trace.push_back(static_cast<int>(error.code()));
  }
}

Task<> use(Semaphore& semaphore, int mark, Trace& trace) {
  const Semaphore::Permit permit = co_await semaphore.acquire();
  co_await note_after(1s, mark, trace);
}

Task<int> add_on_worker(int left, int right) {
  co_await sleep_for(1ms);
  co_return co_await on_worker([&] { return left + right; });
}

}  // namespace

TEST_CASE_METHOD(Fixture, "when_all waits for every task before it throws the first failure") {
  scope.spawn(run_three(trace));
  world->run_until(3h);
  CHECK(trace == Trace{1, 2, 243});
}

TEST_CASE_METHOD(Fixture, "cancelling a scope ends the waits in its child scopes") {
  scope.spawn(run_three(trace));
  world->run_until(90min);
  scope.cancel();
  world->run_until(90min);
  CHECK(trace == Trace{1, -2, 243});
}

TEST_CASE_METHOD(Fixture, "a semaphore admits in order, and a cancelled waiter takes no permit") {
  Semaphore semaphore(1);
  Scope impatient(scope);
  scope.spawn(use(semaphore, 1, trace));
  impatient.spawn(use(semaphore, 2, trace));
  scope.spawn(use(semaphore, 3, trace));
  scope.spawn(use(semaphore, 4, trace));
  impatient.cancel();
  world->run_until(2s);
  CHECK(trace == Trace{1, 3});
  world->run_until(3s);
  CHECK(trace == Trace{1, 3, 4});
}

TEST_CASE("a thread gets a task's result or its failure") {
  Runtime runtime = make_system_runtime();
  Scope scope(runtime);
  CHECK(scope.block_on(add_on_worker(2, 3)) == 5);
  CHECK_THROWS_WITH(scope.block_on(fail()), "Full.");
  scope.stop();
  CHECK_THROWS_WITH(scope.block_on(add_on_worker(2, 3)), Catch::Contains("cancelled"));
}

TEST_CASE("any text is one znode name") {
  CHECK(escape_znode_name("a/../b c") == "a%2F%2E%2E%2Fb%20c");
  for (const std::string text : {"server1", "%41", "a/b", "\n\xff", "end%"}) {
    CHECK(unescape_znode_name(escape_znode_name(text)) == text);
  }
}

TEST_CASE("a path that ZooKeeper would refuse is refused first") {
  CHECK(normalize_znode_path("/a/b.c//") == "/a/b.c");
  CHECK(normalize_znode_path("/订单") == "/订单");
  for (const char* path : {"", "a", "/a//b", "/a/../b", "/a\nb", "/🙂"})
    CHECK_THROWS_AS(normalize_znode_path(path), Error);
  CHECK(sequence_number(sequence_name("log-", 7)) == 7U);
  CHECK_FALSE(sequence_number("log-7"));
}

}  // namespace varve
