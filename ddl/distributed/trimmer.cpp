#include "ddl/distributed/trimmer.h"

#include "ddl/distributed/decisions.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

// While a host is down its entries cannot go, and reading them again after every statement would be wasteful.
constexpr std::chrono::seconds kPauseBetweenRounds{3};

// One transaction, because an entry that lost its markers but not itself would be run again by a new node.
Task<> remove_if_done(Coordinator& coordinator, const Config& config, const QueuedDdl& queued) {
  const DdlPaths paths(queued.name);
  const auto progress = co_await read_ddl_progress(coordinator, paths, queued.entry.hosts);
  if (!is_removable(queued.entry, progress, config)) co_return;

  const std::vector<std::string> folders = {paths.active(), paths.finished(), paths.shards()};
  ZnodeOps removals;
  for (const std::string& folder : folders) {
    const auto names = co_await coordinator.children(folder);
    if (!names) continue;
    for (const std::string& name : *names) removals.push_back(ZnodeOp::remove(fmt::format("{}/{}", folder, name)));
    removals.push_back(ZnodeOp::remove(folder));
  }
  removals.push_back(ZnodeOp::remove(paths.entry()));
  co_await coordinator.multi(std::move(removals));  // It fails only if another node was quicker.
}

Task<> trim(Coordinator& coordinator, const LiveConfig& config) {
  auto names = co_await list_ddl_queue(coordinator);
  names.resize(names.size() - std::min(names.size(), kKeptDdlEntries));
  const auto old = co_await read_ddl_entries(coordinator, std::move(names));
  const std::shared_ptr<const Config> current = config.current();  // Last, so that it is no older than the entries.
  for (const QueuedDdl& queued : old) co_await remove_if_done(coordinator, *current, queued);
}

}  // namespace

Task<> keep_ddl_queue_trimmed(Coordinator& coordinator, const LiveConfig& config, Event too_long) {
  const std::function<Task<>()> round = [&] { return trim(coordinator, config); };
  while (true) {
    co_await too_long.wait();
    too_long.reset();
    co_await retry_until_done("Trimming the distributed DDL queue", round);
    co_await sleep_for(kPauseBetweenRounds);
  }
}

}  // namespace varve
