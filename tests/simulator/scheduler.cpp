#include "tests/simulator/scheduler.h"

#include <cxxabi.h>
#include <ucontext.h>

#include <map>
#include <memory>
#include <random>
#include <utility>

#include "core/memory/budget.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr size_t kStackBytes = 1 << 20;
constexpr std::chrono::sys_days kFirstDay = std::chrono::year(2025) / 1 / 1;

// The C++ runtime's record of the exceptions that a thread is throwing and handling.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

// Kept for another body when one ends.
struct Fiber {
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t context{};
  ExceptionState exceptions;
  Process* process = nullptr;
  std::function<void()> body;
};

struct Waiter {
  Fiber* fiber;  // Null once it was woken, or has given up.
  bool was_woken = false;
};

struct World {
  std::mt19937_64 random;
  Process outside{"-"};
  Time now{};
  std::multimap<Time, std::function<void()>> events;
  std::map<const void*, std::vector<std::shared_ptr<Waiter>>> waiters;
  std::vector<Fiber*> idle_fibers;
  Fiber* running = nullptr;
  ucontext_t context{};
};

World* world = nullptr;

void resume(Fiber* fiber) {
  Process& process = *fiber->process;
  if (!process.is_alive) return;
  if (process.frozen_until > now()) return after(process.frozen_until - now(), [fiber] { resume(fiber); });

  auto& exceptions = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  std::swap(exceptions, fiber->exceptions);
  world->running = fiber;
  swapcontext(&world->context, &fiber->context);
  world->running = nullptr;
  std::swap(exceptions, fiber->exceptions);
  ++process.steps;
  wake(&process.steps);
}

void suspend() {
  const BudgetScope none(nullptr);  // The budget is the thread's, and the next fiber must not inherit it.
  swapcontext(&world->running->context, &world->context);
}

void run_bodies() {
  while (true) {
    try {
      std::exchange(world->running->body, nullptr)();
    } catch (const std::exception& error) {
      fail("A thread ended with an exception: {}", error.what());
    }
    world->idle_fibers.push_back(world->running);
    suspend();
  }
}

void prepare(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_size = kStackBytes};
  makecontext(&fiber.context, run_bodies, 0);
}

Fiber* take_fiber() {
  if (world->idle_fibers.empty()) prepare(*world->idle_fibers.emplace_back(new Fiber));
  Fiber* fiber = world->idle_fibers.back();
  world->idle_fibers.pop_back();
  return fiber;
}

}  // namespace

void simulate(uint64_t seed, std::function<void()> main) {
  world = new World{std::mt19937_64(seed)};
  bool is_done = false;
  spawn(world->outside, [&] {
    main();
    is_done = true;
  });
  while (!is_done) {
    if (world->events.empty()) fail("Every thread waits, and nothing is left to happen.");
    const auto event = world->events.extract(world->events.begin());
    world->now = event.key();
    event.mapped()();
  }
}

bool is_simulating() { return world != nullptr; }

Time now() { return world->now; }

std::chrono::system_clock::time_point calendar_time() { return kFirstDay + now(); }

Process& current_process() { return world->running != nullptr ? *world->running->process : world->outside; }

void after(Time delay, std::function<void()> action) { world->events.emplace(now() + delay, std::move(action)); }

void spawn(Process& process, std::function<void()> body) {
  Fiber* fiber = take_fiber();
  fiber->process = &process;
  fiber->body = std::move(body);
  after(random_time(0us, 50us), [fiber] { resume(fiber); });
}

bool wait(const void* address, Time deadline) {
  const auto waiter = std::make_shared<Waiter>(Waiter{world->running});
  if (address != nullptr) world->waiters[address].push_back(waiter);
  if (deadline != kNever) {
    after(std::max(deadline - now(), 0us), [waiter] {
      if (Fiber* fiber = std::exchange(waiter->fiber, nullptr)) resume(fiber);
    });
  }
  suspend();
  return waiter->was_woken;
}

void wake(const void* address) {
  const auto found = world->waiters.extract(address);
  if (found.empty()) return;
  for (const std::shared_ptr<Waiter>& waiter : found.mapped()) {
    Fiber* fiber = std::exchange(waiter->fiber, nullptr);
    if (fiber == nullptr) continue;
    waiter->was_woken = true;
    after(random_time(0us, 50us), [fiber] { resume(fiber); });
  }
}

void sleep(Time delay) { wait(nullptr, now() + delay); }

void run_together(const std::vector<std::function<void()>>& bodies) {
  size_t running = bodies.size();
  for (const std::function<void()>& body : bodies) {
    spawn(current_process(), [&] {
      body();
      --running;
      wake(&running);
    });
  }
  while (running > 0) wait(&running);
}

uint64_t random_bits() { return world->random(); }

}  // namespace varve::sim
