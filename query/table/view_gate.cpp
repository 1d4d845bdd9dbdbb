#include "query/table/view_gate.h"

#include <algorithm>

#include "core/run/execution.h"

namespace varve {
namespace {

constexpr std::chrono::milliseconds kCancellationStep{100};

}  // namespace

// Requires mutex_, which must be free when the guard ends.
ViewGate::Guard ViewGate::add(std::multiset<const Table*>& counted, std::vector<const Table*> tables) {
  counted.insert(tables.begin(), tables.end());
  return {this, [this, &counted, tables = std::move(tables)](void* /*gate*/) {
            const std::lock_guard lock(mutex_);
            for (const Table* table : tables) counted.erase(counted.find(table));
            changed_.notify_all();
          }};
}

ViewGate::Guard ViewGate::enter(std::vector<const Table*> tables, const Execution& execution) {
  const auto is_open = [&] {
    return std::ranges::none_of(tables, [&](const Table* table) { return paused_.contains(table); });
  };
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kCancellationStep, is_open)) execution.check();
  return add(entered_, std::move(tables));
}

ViewGate::Guard ViewGate::pause(const Table& table, const Execution& execution) {
  Guard guard;  // Before the lock, so that it ends after it.
  std::unique_lock lock(mutex_);
  guard = add(paused_, {&table});
  while (!changed_.wait_for(lock, kCancellationStep, [&] { return !entered_.contains(&table); })) execution.check();
  return guard;
}

}  // namespace varve
