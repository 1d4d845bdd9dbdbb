// migrate/tool/retry.h: which failures pass by themselves, and trying again until they have.
#pragma once

#include <chrono>
#include <functional>
#include <string_view>

#include "core/error.h"

namespace varve {

// True for trouble with the network, the server's load or its replicas. The statement may have taken effect.
bool is_worth_a_retry(ErrorCode code);

struct RetryPolicy {
  std::chrono::seconds patience{300};                      // From the first failure.
  std::function<void(std::string_view message)> announce;  // Told of each retry.
};

// Repeats `action`, with growing pauses, while it throws errors that are worth it. Then the last error is thrown.
void with_retries(const RetryPolicy& policy, const std::function<void()>& action);

}  // namespace varve
