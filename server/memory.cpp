// Two kinds of memory escape the budgets: small allocations, which the watcher charges in one sum, and freed pages that
// the allocator keeps warm, which it hands back when the process nears its limit.
#include "server/memory.h"

#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/error.h"
#include "server/host.h"

#pragma weak mallctl  // A build with a sanitizer has another allocator.

namespace varve {
namespace {

using namespace std::chrono_literals;

size_t limit_of(const Config& config) {
  // The rest is for the page cache and the other programs.
  return config.max_server_memory != 0 ? config.max_server_memory : usable_memory() / 10 * 8;
}

void return_free_pages() {
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
}

}  // namespace

size_t allocated_memory() {
  if (!mallctl) return 0;
  uint64_t epoch = 1;  // Writing it refreshes the statistics.
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof(epoch));
  size_t bytes = 0;
  size_t size = sizeof(bytes);
  mallctl("stats.allocated", &bytes, &size, nullptr, 0);
  return bytes;
}

ServerMemory::ServerMemory(const Config& config)
    : limit_(limit_of(config)),
      whole_(std::make_shared<MemoryBudget>("max_server_memory", limit_, config.data_dir + "/tmp")),
      for_queries_(std::make_shared<MemoryBudget>("the queries' 70% of max_server_memory", limit_ / 10 * 7, whole_)) {}

void ServerMemory::start_watching() {
  if (mallctl) watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void ServerMemory::watch(const std::stop_token& stop) const {
  const BudgetScope scope(for_queries_);
  Reservation uncounted;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;

  while (!stop.stop_requested()) {
    const size_t resident = resident_memory();
    if (resident > limit_ / 4 * 3) return_free_pages();

    const bool is_tight = resident > limit_ / 3;
    const size_t counted = whole_->used() - uncounted.bytes();
    const size_t missed = is_tight ? std::max(allocated_memory(), counted) - counted : 0;
    try {
      uncounted.resize(std::min({missed, limit_ / 3, uncounted.bytes() + for_queries_->available() / 2}));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a statement took the room first; the next round retries.
    }

    // Threads fill memory at a few gigabytes a second, so the nearer the limit, the sooner the next look.
    const auto pause = std::chrono::milliseconds((limit_ - std::min(limit_, resident)) / (16 << 20));
    never.wait_for(lock, stop, std::clamp<std::chrono::milliseconds>(pause, 20ms, 1s), [] { return false; });
  }
}

}  // namespace varve
