#include "replication/async/scope.h"

#include <algorithm>
#include <future>

#include "core/counters.h"
#include "core/error.h"
#include "core/log.h"
#include "core/run/execution.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kCancellationPoll = 50ms;

// Suspends until the action that is given to `arrange` is called. Cancellation does not interrupt it.
class Handoff : public std::suspend_always {
 public:
  explicit Handoff(std::function<void(std::function<void()>)> arrange) : arrange_(std::move(arrange)) {}

  void await_suspend(std::coroutine_handle<> coroutine) const {
    arrange_([coroutine] { coroutine.resume(); });
  }

 private:
  std::function<void(std::function<void()>)> arrange_;
};

Task<> keep_first_failure(Task<> task, std::exception_ptr& failure) {
  try {
    co_await task;
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
}

// A thread that waits for a task. Only the loop touches `scope`.
struct BlockedThread {
  std::promise<void> done;
  std::exception_ptr failure;
  Scope* scope = nullptr;
};

Task<> serve_thread(Scope& parent, Task<> task, std::shared_ptr<BlockedThread> thread) {
  {
    Scope scope(parent);
    thread->scope = &scope;
    scope.spawn(keep_first_failure(std::move(task), thread->failure));
    co_await scope.join();
    thread->scope = nullptr;
  }
  // Posted, so that the thread cannot destroy `parent` while this coroutine still belongs to it.
  parent.runtime().loop->post([thread] { thread->done.set_value(); });
}

}  // namespace

// The bottom of a stack of tasks. It starts at once and frees itself.
struct Scope::Root {
  struct promise_type {
    promise_type(Scope& owner, const Task<>& /*task*/) : scope(&owner) {}

    Root get_return_object() const { return {}; }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    std::suspend_never final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() const { std::terminate(); }

    Scope* scope;
  };
};

Scope::Scope(Scope& parent) : runtime_(parent.runtime_), parent_(&parent), cancelled_(parent.cancelled_) {
  ++parent.members_;
  registration_in_parent_ = parent.on_cancel([this] { cancel(); });
}

Scope::~Scope() {
  if (parent_ == nullptr) return;
  parent_->forget(registration_in_parent_);
  parent_->leave();
}

Scope::Root Scope::run_root(Scope& scope, Task<> task) {
  try {
    co_await task;
  } catch (...) {
    if (!scope.cancelled_) log::error("A background task ended: {}", current_error().message());
  }
  scope.leave();
}

void Scope::spawn(Task<> task) {
  ++members_;
  run_root(*this, std::move(task));
}

void Scope::leave() {
  if (--members_ > 0) return;
  for (auto& action : std::exchange(when_empty_, {})) runtime_.loop->post(std::move(action));
}

void Scope::cancel() {
  cancelled_ = true;
  for (const auto& [registration, action] : std::exchange(cancel_actions_, {})) action();
}

void Scope::throw_if_cancelled() const {
  if (cancelled_) throw Error(ErrorCode::ABORTED, "The work was cancelled, or the server is stopping.");
}

uint64_t Scope::on_cancel(std::function<void()> action) {
  cancel_actions_.emplace(++next_registration_, std::move(action));
  return next_registration_;
}

Task<> Scope::join() {
  const Handoff emptied([this](std::function<void()> resume) { when_empty_.push_back(std::move(resume)); });
  while (members_ > 0) co_await emptied;
}

void Scope::stop() {
  const auto stopped = std::make_shared<std::promise<void>>();
  const std::future<void> done = stopped->get_future();
  runtime_.loop->post([this, stopped] {
    when_empty_.emplace_back([stopped] { stopped->set_value(); });
    ++members_;
    cancel();
    leave();
  });
  done.wait();
}

void Scope::block_on(Task<> task, const Execution* execution) {
  const auto thread = std::make_shared<BlockedThread>();
  const std::future<void> done = thread->done.get_future();
  runtime_.loop->post([this, &task, thread] { spawn(serve_thread(*this, std::move(task), thread)); });

  while (execution != nullptr && done.wait_for(kCancellationPoll) == std::future_status::timeout) {
    if (!execution->is_cancelled()) continue;
    runtime_.loop->post([thread] {
      if (thread->scope != nullptr) thread->scope->cancel();
    });
    break;
  }
  done.wait();
  if (thread->failure) std::rethrow_exception(thread->failure);
}

Task<> run_on_worker(std::function<void()> work) {
  const Scope* scope = co_await CurrentScope();
  scope->throw_if_cancelled();
  Runtime& runtime = scope->runtime();
  std::exception_ptr failure;
  const Handoff finished([&](std::function<void()> resume) {
    runtime.workers->post([&, resume = std::move(resume)] {
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
      runtime.loop->post(resume);
    });
  });
  co_await finished;
  if (failure) std::rethrow_exception(failure);
}

Task<> when_all(std::vector<Task<>> tasks) {
  Scope* parent = co_await CurrentScope();
  Scope scope(*parent);
  std::exception_ptr failure;
  for (Task<>& task : tasks) scope.spawn(keep_first_failure(std::move(task), failure));
  co_await scope.join();
  if (failure) std::rethrow_exception(failure);
}

Task<> Backoff::pause(Event interruption) {
  const Scope* scope = co_await CurrentScope();
  const auto half = next_ / 2;
  const auto delay = half + std::chrono::milliseconds(scope->runtime().random() % (next_ - half + 1ms).count());
  next_ = std::min(next_ * 2, longest_);
  co_await interruption.wait_for(delay);
}

std::function<void()> setter_for_any_thread(const Event& event, Executor& loop) {
  return [event, &loop] { loop.post([event] { event.set(); }); };
}

Task<> retry_until_done(std::string what, std::function<Task<>()> attempt) {
  const Scope* scope = co_await CurrentScope();
  Backoff backoff(20ms, 2s);
  std::string logged;
  while (true) {
    try {
      co_await attempt();
      co_return;
    } catch (...) {
      scope->throw_if_cancelled();
      const Error error = current_error();
      counters::add(error);
      const std::string& failure = error.message();
      if (std::exchange(logged, failure) != failure) log::warning("{}: {} Trying again.", what, failure);
    }
    co_await backoff.pause();
  }
}

}  // namespace varve
