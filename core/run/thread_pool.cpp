#include "core/run/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/log_context.h"
#include "core/memory/budget.h"

namespace varve {
namespace {

// Lives on its caller's stack. All but `finished` is guarded by the pool's mutex.
struct Job {
  const std::function<bool(size_t)>& step;
  std::shared_ptr<MemoryBudget> budget = MemoryBudget::current();
  std::string_view query_id = log::QueryScope::current_id();
  std::atomic<bool> finished = false;
  std::exception_ptr failure;
  size_t helpers_running = 0;
  std::condition_variable helpers_done;
};

// An offer of work to one thread.
struct Seat {
  Job* job;
  size_t worker;
};

}  // namespace

struct ThreadPool::State {
  // Takes steps while `may_go_on`. Returns what was thrown, if anything.
  template <typename Condition>
  static std::exception_ptr work(Job& job, size_t worker, Condition may_go_on) {
    try {
      do {
        if (!job.step(worker)) job.finished = true;
      } while (!job.finished && may_go_on());
      return nullptr;
    } catch (...) {
      job.finished = true;
      return std::current_exception();
    }
  }

  std::exception_ptr help(Seat seat) {
    const BudgetScope scope(seat.job->budget);
    const log::QueryScope log_scope(seat.job->query_id);
    return work(*seat.job, seat.worker, [this] { return seats_waiting == 0; });
  }

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      has_work.wait(lock, [this] { return stopping || !seats.empty(); });
      if (stopping) return;
      const Seat seat = seats.front();
      seats.pop_front();
      seats_waiting = seats.size();
      Job& job = *seat.job;
      if (job.finished) continue;

      ++job.helpers_running;
      lock.unlock();
      const std::exception_ptr failure = help(seat);
      lock.lock();

      if (!job.failure) job.failure = failure;
      if (!job.finished) seats.push_back(seat);
      seats_waiting = seats.size();
      if (--job.helpers_running == 0) job.helpers_done.notify_one();
    }
  }

  std::mutex mutex;
  std::condition_variable has_work;
  std::deque<Seat> seats;
  std::atomic<size_t> seats_waiting = 0;  // seats.size(), for reading without the mutex.
  bool stopping = false;
  std::vector<std::thread> threads;
};

ThreadPool::ThreadPool(size_t threads) : state_(std::make_unique<State>()) {
  for (size_t i = 0; i < threads; ++i) state_->threads.emplace_back([state = state_.get()] { state->serve(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
  }
  state_->has_work.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
}

size_t ThreadPool::size() const { return state_->threads.size(); }

void ThreadPool::run(size_t workers, const std::function<bool(size_t)>& step) {
  const size_t helpers = std::min(std::max<size_t>(workers, 1) - 1, size());
  if (helpers == 0) {
    while (step(0)) {
    }
    return;
  }

  Job job{.step = step};
  std::unique_lock lock(state_->mutex);
  for (size_t worker = 1; worker <= helpers; ++worker) state_->seats.push_back({&job, worker});
  state_->seats_waiting = state_->seats.size();
  lock.unlock();
  for (size_t i = 0; i < helpers; ++i) state_->has_work.notify_one();

  const std::exception_ptr failure = State::work(job, 0, [] { return true; });

  lock.lock();
  if (!job.failure) job.failure = failure;
  job.helpers_done.wait(lock, [&] { return job.helpers_running == 0; });
  std::erase_if(state_->seats, [&](const Seat& seat) { return seat.job == &job; });
  state_->seats_waiting = state_->seats.size();
  if (job.failure) std::rethrow_exception(job.failure);
}

void ThreadPool::for_each(size_t count, size_t workers, const std::function<void(size_t, size_t)>& action) {
  std::atomic<size_t> next = 0;
  run(std::min(workers, count), [&](size_t worker) {
    const size_t index = next++;
    if (index < count) action(worker, index);
    return index < count;
  });
}

size_t available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return std::max(1U, std::thread::hardware_concurrency());
  return CPU_COUNT(&allowed);
}

}  // namespace varve
