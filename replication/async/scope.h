// replication/async/scope.h: the owner of running coroutines, and the bridges between them and threads.
//
// Cancelling a scope makes every wait inside it, and inside its child scopes, throw ABORTED. Work that has hopped to a
// worker finishes first. A scope must be joined before it is destroyed. Use on the loop only, unless a method says so.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "replication/async/event.h"
#include "replication/async/runtime.h"

namespace varve {

class Execution;

class Scope {
 public:
  explicit Scope(Runtime& runtime) : runtime_(runtime) {}  // On any thread.
  explicit Scope(Scope& parent);
  ~Scope();

  Runtime& runtime() const { return runtime_; }

  // Runs `task` up to its first wait and lets it go on by itself. An exception that leaves it is logged.
  void spawn(Task<> task);

  void cancel();
  bool is_cancelled() const { return cancelled_; }
  void throw_if_cancelled() const;

  // Waits until all that was spawned here, and every child scope, has ended. Cancellation does not interrupt it.
  Task<> join();

  // From any thread but the loop: cancels and joins.
  void stop();

  // From any thread but the loop: runs `task` in a child scope and waits for it. The task is cancelled along with
  // `execution`.
  void block_on(Task<> task, const Execution* execution = nullptr);
  template <typename T>
  T block_on(Task<T> task, const Execution* execution = nullptr) {
    std::optional<T> result;
    block_on(store_result(std::move(task), result), execution);
    return std::move(*result);
  }

  // For the building blocks of waits: `action` is called at cancellation, unless it was forgotten before.
  uint64_t on_cancel(std::function<void()> action);
  void forget(uint64_t registration) { cancel_actions_.erase(registration); }

 private:
  struct Root;
  static Root run_root(Scope& scope, Task<> task);
  void leave();

  Runtime& runtime_;
  Scope* parent_ = nullptr;
  uint64_t registration_in_parent_ = 0;
  bool cancelled_ = false;
  size_t members_ = 0;  // Running coroutines and child scopes.
  uint64_t next_registration_ = 0;
  std::map<uint64_t, std::function<void()>> cancel_actions_;
  std::vector<std::function<void()>> when_empty_;
};

// A function that any thread may call, for as long as `loop` lives, to set `event`.
std::function<void()> setter_for_any_thread(const Event& event, Executor& loop);

Task<> run_on_worker(std::function<void()> work);

// Runs `work`, which may block, off the loop, and gives its result. `work` captures by reference.
template <typename Work, typename Result = std::invoke_result_t<Work>>
Task<Result> on_worker(Work work) {
  static_assert(std::is_trivially_destructible_v<Work>);
  if constexpr (std::is_void_v<Result>) {
    co_await run_on_worker(std::ref(work));
  } else {
    std::optional<Result> result;
    co_await run_on_worker([&] { result.emplace(work()); });
    co_return std::move(*result);
  }
}

// Runs the tasks side by side until all have ended, and then throws the first failure, if there was one.
Task<> when_all(std::vector<Task<>> tasks);

template <typename T>
Task<std::vector<T>> when_all(std::vector<Task<T>> tasks) {
  std::vector<std::optional<T>> slots(tasks.size());
  std::vector<Task<>> stores;
  stores.reserve(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) stores.push_back(store_result(std::move(tasks[i]), slots[i]));
  co_await when_all(std::move(stores));
  std::vector<T> results;
  results.reserve(slots.size());
  for (auto& slot : slots) results.push_back(std::move(*slot));
  co_return results;
}

// Pauses that double from `first` to `longest`, with jitter so that rivals drift apart.
class Backoff {
 public:
  Backoff(std::chrono::milliseconds first, std::chrono::milliseconds longest) : next_(first), longest_(longest) {}

  // Ends early when `interruption` is set or pulsed.
  Task<> pause(Event interruption = {});

 private:
  std::chrono::milliseconds next_;
  std::chrono::milliseconds longest_;
};

// Runs `attempt` until it returns without throwing. Each new kind of failure is logged once, after `what`.
Task<> retry_until_done(std::string what, std::function<Task<>()> attempt);

}  // namespace varve
