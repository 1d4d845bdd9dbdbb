#include "migrate/tool/retry.h"

#include <algorithm>
#include <optional>

#include "migrate/tool/progress_line.h"
#include "migrate/tool/stop.h"

namespace varve {
namespace {

constexpr std::chrono::milliseconds kFirstPause{200};
constexpr std::chrono::milliseconds kLongestPause{10'000};

}  // namespace

bool is_worth_a_retry(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case ABORTED:
    case ALL_CONNECTION_TRIES_FAILED:
    case CANNOT_SCHEDULE_TASK:
    case KEEPER_EXCEPTION:
    case MEMORY_LIMIT_EXCEEDED:
    case NETWORK_ERROR:
    case NO_ACTIVE_REPLICAS:
    case QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING:
    case SOCKET_TIMEOUT:
    case TABLE_IS_READ_ONLY:
    case TIMEOUT_EXCEEDED:
    case TOO_FEW_LIVE_REPLICAS:
    case TOO_MANY_PARTS:
    case TOO_MANY_SIMULTANEOUS_QUERIES:
    case UNKNOWN_STATUS_OF_INSERT: return true;
    default: return false;
  }
}

void with_retries(const RetryPolicy& policy, const std::function<void()>& action) {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  for (std::chrono::milliseconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    try {
      return action();
    } catch (const Error& error) {
      const auto now = std::chrono::steady_clock::now();
      if (!deadline) deadline = now + policy.patience;
      if (!is_worth_a_retry(error.code()) || now >= *deadline) throw;
      if (policy.announce) {
        const std::string delay = readable_duration(std::chrono::duration<double>(pause).count());
        policy.announce(fmt::format("Trying again in {}: {}", delay, error.message()));
      }
    }
    sleep_unless_stopped(pause);
  }
}

}  // namespace varve
