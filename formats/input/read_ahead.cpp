#include "formats/input/read_ahead.h"

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/run/thread_pool.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// After the first, a helper with nothing to do lets other jobs have a turn. After the second, it leaves.
constexpr auto kHelperPause = 2ms;
constexpr auto kHelperPatience = 100ms;

// The work that has been read, and that no thread has begun. Thread-safe.
class Backlog {
 public:
  // Nothing closes it.
  void add(BlockWork work) {
    std::unique_lock lock(mutex_);
    is_open_ = work != nullptr;
    if (is_open_) waiting_.push_back(std::move(work));
    last_added_ = steady_clock::now();
    lock.unlock();
    changed_.notify_all();
  }

  bool wants_more(size_t depth) {
    const std::lock_guard lock(mutex_);
    return is_open_ && waiting_.size() < depth;
  }

  // False if there was none, or if it asks to stop.
  bool run_one() {
    std::unique_lock lock(mutex_);
    return !waiting_.empty() && run_first(lock);
  }

  // False if no more is to be expected soon.
  bool help() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kHelperPause, [this] { return !waiting_.empty() || !is_open_; });
    if (!waiting_.empty()) return run_first(lock);
    return is_open_ && steady_clock::now() - last_added_ < kHelperPatience;
  }

  // Requires: the helpers have left.
  void finish() {
    for (const BlockWork& work : waiting_) work();
  }

 private:
  bool run_first(std::unique_lock<std::mutex>& lock) {
    const BlockWork work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    return work();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<BlockWork> waiting_;
  steady_clock::time_point last_added_ = steady_clock::now();
  bool is_open_ = true;
};

}  // namespace

void read_ahead(ThreadPool& pool, size_t workers, const std::function<BlockWork()>& read) {
  Backlog backlog;
  // The reader leaves a block for each helper before it works on one itself.
  pool.run(workers, [&](size_t worker) {
    if (worker != 0) return backlog.help();
    if (!backlog.wants_more(workers)) return backlog.run_one();
    backlog.add(read());
    return true;
  });
  backlog.finish();
}

}  // namespace varve
