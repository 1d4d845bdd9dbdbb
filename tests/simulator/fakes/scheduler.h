// tests/simulator/fakes/scheduler.h: time, chance and threads for a whole cluster, on one real thread.
//
// Each simulated thread is a fiber that runs until it waits. What runs next follows from the seed alone, and time
// jumps to the next event. A program runs one simulation and exits, so nothing that a crash leaves behind is freed.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace varve::sim {

using namespace std::chrono_literals;

using Time = std::chrono::microseconds;  // A duration, or the time since the simulation began.
inline constexpr Time kNever = Time::max();

// One run of a server. Its fibers stop for good, wherever they are, when it dies.
struct Process {
  std::string name;
  bool is_alive = true;
  Time frozen_until{};
  uint64_t steps = 0;         // How often its fibers have run.
  uint64_t awaited_step = 0;  // That step wakes the address of `steps`.
};

// Runs `main` on a fiber of a process that never dies, and returns when it does.
void simulate(uint64_t seed, std::function<void()> main);
bool is_simulating();

Time now();
std::chrono::system_clock::time_point calendar_time();

// The process whose fiber is running, or else the one of `main`.
Process& current_process();

// `action` runs outside any fiber, so it must not wait.
void after(Time delay, std::function<void()> action);

void spawn(Process& process, std::function<void()> body);

// Suspends the fiber until wake(address). False if the deadline came first.
bool wait(const void* address, Time deadline = kNever);
void wake(const void* address);
void sleep(Time delay);

// Runs each body on a fiber of its own, and waits for all of them.
void run_together(const std::vector<std::function<void()>>& bodies);

uint64_t random_bits();
inline uint64_t random_below(uint64_t bound) { return random_bits() % bound; }
inline bool one_in(uint64_t tries) { return random_below(tries) == 0; }
inline Time random_time(Time least, Time most) { return least + Time(random_below((most - least).count() + 1)); }

template <typename Items>
auto& pick(Items& items) {
  return items[random_below(items.size())];
}

}  // namespace varve::sim
