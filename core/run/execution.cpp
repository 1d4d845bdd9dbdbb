#include "core/run/execution.h"

#include <algorithm>

#include "core/error.h"

namespace varve {

Execution::Execution(ThreadPool& pool, size_t workers, std::chrono::milliseconds time_limit)
    : pool_(pool), workers_(std::clamp<size_t>(workers, 1, pool.size() + 1)), time_limit_(time_limit) {}

void Execution::check() const {
  if (cancelled_) throw Error(ErrorCode::QUERY_WAS_CANCELLED, "The query was cancelled");
  if (time_limit_.count() > 0 && std::chrono::steady_clock::now() - started_ > time_limit_) {
    throw Error(ErrorCode::TIMEOUT_EXCEEDED, "Timeout exceeded: the query ran longer than max_execution_time, {} s",
                std::chrono::duration<double>(time_limit_).count());
  }
}

void Execution::for_each(size_t count, const std::function<void(size_t, size_t)>& action) const {
  pool_.for_each(count, workers_, [&](size_t worker, size_t index) {
    check();
    action(worker, index);
  });
}

}  // namespace varve
