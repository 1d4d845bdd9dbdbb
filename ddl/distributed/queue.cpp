#include "ddl/distributed/queue.h"

#include "core/log.h"

namespace varve {

Task<std::vector<std::string>> list_ddl_queue(Coordinator& coordinator, Watch watch) {
  const std::string path(kDdlQueuePath);
  auto names = co_await coordinator.children(path, watch);
  while (!names) {
    co_await ensure_path(coordinator, path);
    names = co_await coordinator.children(path, watch);
  }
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
      entries.push_back({names[i], *std::move(entry), znodes[i]->stat.created_ms});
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

Task<MultiResult> create_ddl_folders(Coordinator& coordinator, const DdlPaths& paths) {
  return coordinator.multi(
      {ZnodeOp::create(paths.active()), ZnodeOp::create(paths.finished()), ZnodeOp::create(paths.shards())});
}

}  // namespace varve
