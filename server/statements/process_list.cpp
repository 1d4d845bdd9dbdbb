#include "server/statements/process_list.h"

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {

double Process::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

std::shared_ptr<const Process> ProcessList::add(Process process) {
  const std::string id = process.query_id;
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = by_id_.emplace(id, std::move(process));
  lock.unlock();
  if (!is_new) {
    throw Error(ErrorCode::QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING, "A statement with the id {} is already running",
                quote_string(id));
  }
  return {&entry->second, [this, entry = entry](const Process*) {
            const std::lock_guard release_lock(mutex_);
            by_id_.erase(entry);
          }};
}

std::vector<Process> ProcessList::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<Process> processes;
  processes.reserve(by_id_.size());
  for (const auto& [id, process] : by_id_) processes.push_back(process);
  return processes;
}

}  // namespace varve
