#include "tests/simulator/fakes/scheduler.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <queue>
#include <random>
#include <utility>

#include "core/memory/budget.h"
#include "tests/simulator/fakes/fiber.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr std::chrono::sys_days kFirstDay = std::chrono::year(2025) / 1 / 1;

void run_bodies();

// Kept for another body when one ends.
struct Thread {
  Fiber fiber{run_bodies};
  Process* process = nullptr;
  std::function<void()> body;
  uint64_t wait_number = 0;  // Rises when a wait ends, so that nothing else ends the same one.
  bool was_woken = false;
};

struct Waiter {
  bool is_over() const { return thread->wait_number != wait_number; }

  Thread* thread = nullptr;
  uint64_t wait_number = 0;
};

// Either ends a wait, or runs an action.
struct Event {
  bool operator>(const Event& other) const { return time != other.time ? time > other.time : order > other.order; }

  Time time;
  uint64_t order;
  Waiter waiter;
  std::function<void()>* action = nullptr;  // Owned.
};

struct World {
  std::mt19937_64 random;
  Process outside{"-"};
  Time now{};
  uint64_t events_ever = 0;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  boost::unordered_flat_map<const void*, std::vector<Waiter>> waiters;
  std::vector<Thread*> idle_threads;
  Thread* running = nullptr;
};

World* world = nullptr;

void resume_at(Time time, Thread* thread) {
  world->events.push({time, ++world->events_ever, {thread, thread->wait_number}});
}

void resume_soon(Thread* thread) { resume_at(now() + random_time(0us, 50us), thread); }

void resume(Thread* thread) {
  Process& process = *thread->process;
  ++thread->wait_number;
  if (!process.is_alive) return;
  if (process.frozen_until > now()) return resume_at(process.frozen_until, thread);

  world->running = thread;
  thread->fiber.resume();
  world->running = nullptr;
  if (++process.steps == process.awaited_step) wake(&process.steps);
}

void suspend() {
  const BudgetScope none(nullptr);  // The budget is the real thread's, and the next fiber must not inherit it.
  world->running->fiber.suspend();
}

void run_bodies() {
  while (true) {
    try {
      std::exchange(world->running->body, nullptr)();
    } catch (const std::exception& error) {
      fail("A thread ended with an exception: {}", error.what());
    }
    world->idle_threads.push_back(world->running);
    suspend();
  }
}

Thread* take_thread() {
  if (world->idle_threads.empty()) return new Thread;
  Thread* thread = world->idle_threads.back();
  world->idle_threads.pop_back();
  return thread;
}

void run_next_event() {
  if (world->events.empty()) fail("Every thread waits, and nothing is left to happen.");
  const Event event = world->events.top();
  world->events.pop();
  world->now = event.time;
  if (const std::unique_ptr<std::function<void()>> action{event.action}) return (*action)();
  if (!event.waiter.is_over()) resume(event.waiter.thread);
}

}  // namespace

void simulate(uint64_t seed, std::function<void()> main) {
  world = new World{std::mt19937_64(seed)};
  bool is_done = false;
  spawn(world->outside, [&] {
    main();
    is_done = true;
  });
  while (!is_done) run_next_event();
}

bool is_simulating() { return world != nullptr; }

Time now() { return world->now; }

std::chrono::system_clock::time_point calendar_time() { return kFirstDay + now(); }

Process& current_process() { return world->running != nullptr ? *world->running->process : world->outside; }

void after(Time delay, std::function<void()> action) {
  world->events.push({now() + delay, ++world->events_ever, {}, new std::function<void()>(std::move(action))});
}

void spawn(Process& process, std::function<void()> body) {
  Thread* thread = take_thread();
  thread->process = &process;
  thread->body = std::move(body);
  resume_soon(thread);
}

bool wait(const void* address, Time deadline) {
  Thread* thread = world->running;
  thread->was_woken = false;
  if (address != nullptr) world->waiters[address].push_back({thread, thread->wait_number});
  if (deadline != kNever) resume_at(std::max(deadline, now()), thread);
  suspend();
  return thread->was_woken;
}

void wake(const void* address) {
  const auto found = world->waiters.find(address);
  if (found == world->waiters.end()) return;
  for (const Waiter& waiter : found->second) {
    if (waiter.is_over()) continue;
    ++waiter.thread->wait_number;
    waiter.thread->was_woken = true;
    resume_soon(waiter.thread);
  }
  found->second.clear();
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
