// replication/async/event.h: how one coroutine waits for another, for a watch, or for time. Use on the loop only.
//
// Every wait throws ABORTED once its Scope is cancelled, so a loop needs no stop flag.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>

#include "replication/async/task.h"

namespace varve {

// A flag that coroutines wait for. Copies are the same event.
class Event {
 public:
  Event();

  void set() const;
  void reset() const;
  bool is_set() const;

  // Wakes those who wait now and leaves the flag alone, for `while (!condition) co_await event.wait()`.
  void pulse() const;

  Task<> wait() const;
  Task<bool> wait_for(std::chrono::milliseconds timeout) const;  // False if the time ran out.

  bool operator==(const Event& other) const = default;

 private:
  friend class WeakEvent;
  struct State;
  static Task<bool> wait_on(std::shared_ptr<State> state, std::optional<std::chrono::milliseconds> timeout);

  std::shared_ptr<State> state_;
};

// Can set an event, and does not keep it alive.
class WeakEvent {
 public:
  explicit WeakEvent(const Event& event) : state_(event.state_) {}

  void set() const;
  bool is(const Event& event) const { return state_.lock() == event.state_; }
  bool is_abandoned() const { return state_.expired(); }  // Nobody can wait for it again.

 private:
  std::weak_ptr<Event::State> state_;
};

Task<> sleep_for(std::chrono::milliseconds delay);

// A value that arrives later, or a failure. Copies are the same future, and one of them is awaited.
template <typename T>
class Future {
 public:
  void set_value(T value) const {
    state_->result.return_value(std::move(value));
    state_->ready.set();
  }
  void set_failure(const std::exception_ptr& failure) const {
    state_->result.failure = failure;
    state_->ready.set();
  }

  Task<T> get() const {
    co_await state_->ready.wait();
    co_return state_->result.take();
  }

 private:
  struct State {
    Event ready;
    TaskResult<T> result;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Lets a bounded number of coroutines into a section, in the order that they came.
class Semaphore {
 public:
  struct Release {
    void operator()(Semaphore* semaphore) const;
  };
  using Permit = std::unique_ptr<Semaphore, Release>;

  explicit Semaphore(size_t permits) : free_(permits) {}

  Task<Permit> acquire();

 private:
  size_t free_;
  std::list<Event> waiting_;
};

}  // namespace varve
