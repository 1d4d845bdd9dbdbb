#include "replication/async/event.h"

#include <vector>

#include "replication/async/scope.h"

namespace varve {
namespace {

// One suspended coroutine. The first of its event, its timer and its scope to call wake() resumes it.
struct Waiter {
  void wake(bool by_event) {
    if (!suspended) return;
    woken_by_event = by_event;
    loop->post([coroutine = std::exchange(suspended, nullptr)] { coroutine.resume(); });
  }

  Executor* loop = nullptr;
  std::coroutine_handle<> suspended;
  bool woken_by_event = false;
};

struct Suspend : std::suspend_always {
  void await_suspend(std::coroutine_handle<> coroutine) const { waiter->suspended = coroutine; }

  Waiter* waiter;
};

// A timer cannot be withdrawn, so it may outlive both the waiter and the loop.
void wake_after(Runtime& runtime, std::chrono::milliseconds delay, const std::shared_ptr<Waiter>& waiter) {
  runtime.clock.call_after(delay, [loop = std::weak_ptr(runtime.loop), target = std::weak_ptr(waiter)] {
    const std::shared_ptr<Executor> executor = target.expired() ? nullptr : loop.lock();
    if (!executor) return;
    executor->post([target] {
      if (const auto sleeper = target.lock()) sleeper->wake(false);
    });
  });
}

}  // namespace

struct Event::State {
  void wake_all() {
    for (const auto& waiter : std::exchange(waiters, {})) waiter->wake(true);
  }

  bool is_set = false;
  std::vector<std::shared_ptr<Waiter>> waiters;
};

Event::Event() : state_(std::make_shared<State>()) {}

void Event::set() const {
  state_->is_set = true;
  pulse();
}

void Event::reset() const { state_->is_set = false; }

bool Event::is_set() const { return state_->is_set; }

void Event::pulse() const { state_->wake_all(); }

Task<> Event::wait() const { co_await wait_on(state_, std::nullopt); }

Task<bool> Event::wait_for(std::chrono::milliseconds timeout) const { return wait_on(state_, timeout); }

Task<bool> Event::wait_on(std::shared_ptr<State> state, std::optional<std::chrono::milliseconds> timeout) {
  Scope* scope = co_await CurrentScope();
  scope->throw_if_cancelled();
  if (state->is_set) co_return true;

  const auto waiter = std::make_shared<Waiter>();
  waiter->loop = scope->runtime().loop.get();
  state->waiters.push_back(waiter);
  if (timeout) wake_after(scope->runtime(), *timeout, waiter);
  const uint64_t registration = scope->on_cancel([waiter] { waiter->wake(false); });

  const Suspend suspend{{}, waiter.get()};
  co_await suspend;

  scope->forget(registration);
  if (!waiter->woken_by_event) std::erase(state->waiters, waiter);
  scope->throw_if_cancelled();
  co_return waiter->woken_by_event;
}

void WeakEvent::set() const {
  const std::shared_ptr<Event::State> state = state_.lock();
  if (!state) return;
  state->is_set = true;
  state->wake_all();
}

Task<> sleep_for(std::chrono::milliseconds delay) {
  const Event never;
  co_await never.wait_for(delay);
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  if (semaphore->waiting_.empty()) {
    ++semaphore->free_;
    return;
  }
  semaphore->waiting_.front().set();
  semaphore->waiting_.pop_front();
}

Task<Semaphore::Permit> Semaphore::acquire() {
  if (free_ > 0) {
    --free_;
    co_return Permit(this);
  }
  const Event granted;
  const auto place = waiting_.insert(waiting_.end(), granted);
  try {
    co_await granted.wait();
  } catch (...) {
    if (granted.is_set()) {
      Release()(this);
    } else {
      waiting_.erase(place);
    }
    throw;
  }
  co_return Permit(this);
}

}  // namespace varve
