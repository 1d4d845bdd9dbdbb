// replication/async/task.h: the result of a coroutine. It starts when it is awaited, in its awaiter's Scope.
//
// A coroutine's reference parameters must outlive it, which holds when the call is awaited in the same expression.
// g++ 12 destroys some temporaries of a co_await expression twice: braced aggregates and lists, lambdas that own their
// captures, and the arms of ?:. Give those a name first.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace varve {

class Scope;

struct TaskPromiseBase {
  struct ResumeAwaiter : std::suspend_always {
    std::coroutine_handle<> awaiter;
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*finished*/) const noexcept { return awaiter; }
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ResumeAwaiter final_suspend() const noexcept { return {{}, awaiter}; }
  void unhandled_exception() { failure = std::current_exception(); }
  void rethrow_failure() const {
    if (failure) std::rethrow_exception(failure);
  }

  Scope* scope = nullptr;
  std::coroutine_handle<> awaiter;
  std::exception_ptr failure;
};

template <typename T>
struct TaskResult : TaskPromiseBase {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() {
    rethrow_failure();
    return std::move(*value);
  }

  std::optional<T> value;
};

template <>
struct TaskResult<void> : TaskPromiseBase {
  void return_void() const {}
  void take() const { rethrow_failure(); }
};

template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }
  template <typename Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> awaiter) {
    handle_.promise().scope = awaiter.promise().scope;
    handle_.promise().awaiter = awaiter;
    return handle_;
  }
  T await_resume() { return handle_.promise().take(); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

// `co_await CurrentScope()` gives the scope of the running coroutine.
class CurrentScope {
 public:
  bool await_ready() const { return false; }
  template <typename Promise>
  bool await_suspend(std::coroutine_handle<Promise> running) {
    scope_ = running.promise().scope;
    return false;
  }
  Scope* await_resume() const { return scope_; }

 private:
  Scope* scope_ = nullptr;
};

// Awaits `task` and puts its result where a caller that cannot await it will look.
template <typename T>
Task<> store_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await task);
}

}  // namespace varve
