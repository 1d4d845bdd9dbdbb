#include "ddl/distributed/queue.h"

#include "core/log.h"

namespace varve {

Task<std::vector<std::string>> list_ddl_queue(Coordinator& coordinator, Watch watch) {
  auto names = co_await coordinator.children(std::string(kDdlQueuePath), watch);
  if (!names) names.emplace();
  std::erase_if(*names, [](const std::string& name) { return !name.starts_with(kDdlEntryPrefix); });
  co_return *std::move(names);
}

Task<std::vector<QueuedDdl>> read_ddl_entries(Coordinator& coordinator, std::vector<std::string> names) {
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(DdlPaths(name).entry());
  const auto znodes = co_await get_all(coordinator, paths);

  std::vector<QueuedDdl> entries;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!znodes[i]) continue;
    if (auto entry = DdlEntry::parse(znodes[i]->data)) {
      const int64_t created_ms = entry->first_queued_ms != 0 ? entry->first_queued_ms : znodes[i]->stat.created_ms;
      entries.push_back({names[i], *std::move(entry), created_ms});
    } else {
      log::warning("{} has no version or no list of hosts, so no node runs it. Remove it from ZooKeeper.", paths[i]);
    }
  }
  co_return entries;
}

Task<std::vector<HostProgress>> read_ddl_progress(Coordinator& coordinator, DdlPaths paths,
                                                  std::vector<std::string> hosts) {
  std::vector<std::string> markers;
  for (const std::string& host : hosts) {
    markers.push_back(paths.active(host));
    markers.push_back(paths.finished(host));
  }
  const auto znodes = co_await get_all(coordinator, std::move(markers));

  std::vector<HostProgress> progress(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) {
    const std::optional<Znode>& finished = znodes[2 * i + 1];
    progress[i].host = hosts[i];
    progress[i].active = znodes[2 * i] && !finished;
    if (!finished) continue;
    progress[i].outcome = DdlOutcome::parse(finished->data);
    progress[i].finished = finished->stat;
  }
  co_return progress;
}

Task<> release_ddl_entries(Coordinator& coordinator, std::string node) {
  const DdlOutcome outcome = DdlOutcome::of(
      Error(ErrorCode::UNFINISHED, "SYSTEM DROP REPLICA gave this host up before it ran the statement."));
  auto names = co_await list_ddl_queue(coordinator);
  const std::vector<QueuedDdl> entries = co_await read_ddl_entries(coordinator, std::move(names));
  for (const QueuedDdl& queued : entries) {
    if (!queued.entry.lists(node)) continue;
    const DdlPaths paths(queued.name);
    const std::optional<ZnodeStat> finished = co_await coordinator.exists(paths.finished(node));
    if (finished) continue;
    co_await create_ddl_folders(coordinator, paths);
    ZnodeOps mark;
    mark.push_back(ZnodeOp::create(paths.finished(node), outcome.text()));
    co_await apply_or_throw(coordinator, std::move(mark));
  }
}

Task<MultiResult> create_ddl_folders(Coordinator& coordinator, const DdlPaths& paths) {
  return coordinator.multi(
      {ZnodeOp::create(paths.active()), ZnodeOp::create(paths.finished()), ZnodeOp::create(paths.shards())});
}

}  // namespace varve
