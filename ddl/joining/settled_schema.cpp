#include "ddl/joining/settled_schema.h"

#include <algorithm>

#include "core/text/strings.h"
#include "ddl/distributed/initiator.h"
#include "ddl/distributed/worker.h"
#include "ddl/healing/mirror_znodes.h"
#include "replication/node/node.h"

namespace varve {
namespace {

using std::chrono::milliseconds;

constexpr int kMaxRounds = 20;
constexpr milliseconds kPauseBetweenRounds{100};

void require_other_node(const std::string& source, const std::string& own_name, const NodeDirectory& directory) {
  std::vector<std::string> others;
  for (const auto& [name, description] : directory) {
    if (name != own_name) others.push_back(name);
  }
  if (std::ranges::count(others, source) > 0) return;
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "{} is not the name of another node. Run the statement on the new node, and name one that has the "
              "schema, as host_name of system.clusters shows it.{}",
              quote_string(source), did_you_mean(source, others));
}

// The mirror of a node that is away may still have tables that the others have dropped.
Task<> require_running(Coordinator& coordinator, std::string source) {
  const std::optional<ZnodeStat> active = co_await coordinator.exists(node_path(source) + "/is_active");
  if (active) co_return;
  throw Error(ErrorCode::NO_ACTIVE_REPLICAS,
              "The node {} is not running, so its schema may be out of date. Start it, or name another node.",
              quote_string(source));
}

// A node takes its entries in order, so it is enough to wait for its last.
Task<> await_entries_of(Coordinator& coordinator, std::string host, const std::vector<QueuedDdl>& queue,
                        milliseconds patience) {
  const auto lists_host = [&host](const QueuedDdl& queued) { return queued.entry.lists(host); };
  const auto last = std::find_if(queue.rbegin(), queue.rend(), lists_host);
  if (last == queue.rend()) co_return;
  const DdlPaths paths(last->name);
  const std::vector<std::string> hosts{host};
  const std::vector<HostProgress> progress = co_await await_ddl(coordinator, paths, hosts, patience);
  if (progress[0].outcome) co_return;
  throw Error(ErrorCode::TIMEOUT_EXCEEDED,
              "The node {} has not yet run {}, so nothing was copied. Follow it in system.distributed_ddl_queue, and "
              "try again.",
              quote_string(host), last->name);
}

Task<std::string> newest_entry(Coordinator& coordinator) {
  co_await coordinator.sync();
  const std::vector<std::string> names = co_await list_ddl_queue(coordinator);
  co_return names.empty() ? std::string() : names.back();
}

// Nothing if the queue or the mirror has changed meanwhile.
Task<std::optional<SettledSchema>> try_to_read(Node& node, DdlWorker& worker, std::string source,
                                               milliseconds patience) {
  Coordinator& coordinator = node.coordinator();
  const std::string newest_before = co_await newest_entry(coordinator);
  std::vector<std::string> names = co_await list_ddl_queue(coordinator);
  const std::vector<QueuedDdl> queue = co_await read_ddl_entries(coordinator, std::move(names));
  co_await await_entries_of(coordinator, source, queue, patience);
  co_await await_entries_of(coordinator, node.options.name, queue, patience);

  SettledSchema schema;
  schema.worker_pause = co_await worker.pause();
  const std::string path = mirror_path(source);
  const StoredMirror mirror = co_await read_mirror(coordinator, path);
  if (!mirror.is_complete()) co_return std::nullopt;
  const CatalogItems items = co_await read_items(coordinator, path, mirror);
  const std::string newest_after = co_await newest_entry(coordinator);
  if (newest_after != newest_before) co_return std::nullopt;

  for (const auto& [key, text] : items.texts) schema.items.push_back(MirrorItem::parse(*text));
  co_return std::move(schema);
}

}  // namespace

Task<SettledSchema> read_settled_schema(Node& node, DdlWorker& worker, std::string source, milliseconds patience) {
  const NodeDirectory directory = co_await read_node_directory(node.coordinator());
  require_other_node(source, node.options.name, directory);
  co_await require_running(node.coordinator(), source);
  for (int round = 0; round < kMaxRounds; ++round) {
    std::optional<SettledSchema> schema = co_await try_to_read(node, worker, source, patience);
    if (schema) co_return std::move(*schema);
    co_await sleep_for(kPauseBetweenRounds);
  }
  throw Error(ErrorCode::UNFINISHED,
              "The schema of {} keeps changing, or that node runs a release that keeps no copy of it in ZooKeeper. "
              "Nothing was copied. Try again when no DDL is running.",
              quote_string(source));
}

}  // namespace varve
