#include "replication/replica/membership.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/node/node.h"

namespace varve {
namespace {

constexpr size_t kRemovalsPerMulti = 500;

// Each round that fails does so because another node changed the table at that moment.
constexpr int kMaxRounds = 50;

constexpr std::string_view kRemovedMarker = "removed-";

using Names = std::vector<std::string>;

std::string removed_marker(const TablePaths& paths, const std::string& name) {
  return paths.child(kRemovedMarker) + name;
}

bool has(const Names& names, std::string_view name) { return std::count(names.begin(), names.end(), name) > 0; }

std::optional<std::string> id_after(const Names& names, std::string_view marker) {
  for (const std::string& name : names) {
    if (name.starts_with(marker)) return name.substr(marker.size());
  }
  return std::nullopt;
}

Task<Names> children_or_none(Coordinator& coordinator, std::string path) {
  std::optional<Names> names = co_await coordinator.children(std::move(path));
  co_return std::move(names).value_or(Names());
}

// False if the tree was not as the operations expect.
Task<bool> try_ops(Coordinator& coordinator, ZnodeOps ops) {
  const std::string path = ops.back().path;
  const MultiResult result = co_await coordinator.multi(std::move(ops));
  if (result.status != MultiStatus::unknown) co_return result.ok();
  throw Error(ErrorCode::KEEPER_EXCEPTION, "The connection to ZooKeeper broke while writing {}. Try again.", path);
}

[[noreturn]] void fail_contended(const std::string& root) {
  throw Error(ErrorCode::KEEPER_EXCEPTION, "{} keeps changing in ZooKeeper, or cannot be written. Try again.", root);
}

[[noreturn]] void fail_name_is_taken(const TablePaths& paths, const std::string& name, const std::string& owner) {
  throw Error(ErrorCode::REPLICA_ALREADY_EXISTS,
              "The replica {} already exists, on the node {}. Give each replica its own name, for example with the "
              "macro {{replica}}. If that node is gone for good, run SYSTEM DROP REPLICA {} FROM ZKPATH {}.",
              paths.replica(name), quote_string(owner), quote_string(name), quote_string(paths.root));
}

// Creates those of the replica's lasting znodes that are not among `present`.
void add_replica_children(const TablePaths& paths, const std::string& name, const std::string& address,
                          const Names& present, ZnodeOps& ops) {
  if (!has(present, "host")) ops.push_back(ZnodeOp::create(paths.host(name), host_text(address)));
  if (!has(present, "log_pointer")) ops.push_back(ZnodeOp::create(paths.log_pointer(name), "0"));
  if (!has(present, "queue")) ops.push_back(ZnodeOp::create(paths.queue(name)));
}

void add_new_replica(const Node& node, const TablePaths& paths, const std::string& name, ZnodeOps& ops) {
  add_inactive_replica(paths, name, node.options.name, node.options.address, ops);
  ops.push_back(ZnodeOp::create(paths.is_active(name), "", ZnodeMode::ephemeral));
}

Task<ZnodeOps> ops_to_create_path(Coordinator& coordinator, std::string path) {
  Names chain;
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    chain.push_back(path.substr(0, end));
  }
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, chain);
  ZnodeOps ops;
  for (size_t i = 0; i < chain.size(); ++i) {
    if (!znodes[i]) ops.push_back(ZnodeOp::create(chain[i]));
  }
  co_return ops;
}

// Its znodes would pass for the outer table's replicas or entries, and go when that is dropped.
Task<> refuse_inside_a_table(Coordinator& coordinator, std::string root) {
  Names paths;
  for (size_t end = root.find('/', 1); end != std::string::npos; end = root.find('/', end + 1)) {
    paths.push_back(TablePaths{root.substr(0, end)}.metadata());
  }
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!znodes[i] || znodes[i]->data.empty()) continue;  // An empty one is only a folder of that name.
    throw Error(ErrorCode::BAD_ARGUMENTS, "The path {} is inside that of another table, {}. Choose one beside it.",
                root, paths[i].substr(0, paths[i].rfind('/')));
  }
}

Task<bool> try_create(Node& node, const TablePaths& paths, const std::string& name, const SharedSchema& schema) {
  co_await refuse_inside_a_table(node.coordinator(), paths.root);
  ZnodeOps ops = co_await ops_to_create_path(node.coordinator(), paths.root);
  ops.push_back(ZnodeOp::create(paths.metadata(), metadata_to_text(schema)));
  ops.push_back(ZnodeOp::create(paths.live_marker()));
  ops.push_back(ZnodeOp::create(paths.log(), log_head_text(paths, 0, {})));
  ops.push_back(ZnodeOp::create(paths.chunks()));
  ops.push_back(ZnodeOp::create(paths.blocks()));
  ops.push_back(ZnodeOp::create(paths.replicas()));
  add_new_replica(node, paths, name, ops);
  co_return co_await try_ops(node.coordinator(), std::move(ops));
}

// A path such as /clickhouse/tables/{uuid}/{shard} would leave a znode for every table. Elsewhere the folders may be an
// operator's, with rights of their own.
Task<> remove_empty_folders_above(Coordinator& coordinator, std::string path) {
  constexpr std::string_view kTablesFolder = "/clickhouse/tables/";
  while (true) {
    path.resize(path.rfind('/'));
    if (!path.starts_with(kTablesFolder)) co_return;
    try {
      const std::optional<ZnodeStat> folder = co_await coordinator.exists(path);
      if (folder && (folder->child_count > 0 || folder->data_bytes > 0)) co_return;
      co_await apply_op(coordinator, ZnodeOp::remove(path));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::KEEPER_EXCEPTION) throw;
      co_return;  // The table is gone all the same.
    }
  }
}

// Every removal checks the marker, so a slow cleaner cannot touch the next table at this path.
Task<> clear_dropped(Coordinator& coordinator, const TablePaths& paths) {
  for (int round = 0; round < kMaxRounds; ++round) {
    co_await remove_numbered_children(coordinator, paths.log(), UINT64_MAX, paths.dropped_marker());
    co_await remove_numbered_children(coordinator, paths.chunks(), UINT64_MAX, paths.dropped_marker());
    co_await remove_numbered_children(coordinator, paths.blocks(), UINT64_MAX, paths.dropped_marker());
    const Names names = co_await children_or_none(coordinator, paths.root);
    if (id_after(names, TablePaths::kDroppedMarker) != paths.id) co_return;
    ZnodeOps ops;
    ops.push_back(ZnodeOp::remove(paths.dropped_marker()));
    for (const char* name : {"log", "chunks", "blocks", "metadata", "moved"}) {
      if (has(names, name)) ops.push_back(ZnodeOp::remove(paths.child(name)));
    }
    for (const std::string& name : names) {
      if (name.starts_with(kRemovedMarker) || name.starts_with(TablePaths::kMoveMarker))
        ops.push_back(ZnodeOp::remove(paths.child(name)));
    }
    if (ops.size() == names.size()) ops.push_back(ZnodeOp::remove(paths.root));
    const bool is_cleared = co_await try_ops(coordinator, std::move(ops));
    if (is_cleared) co_return co_await remove_empty_folders_above(coordinator, paths.root);
  }
  fail_contended(paths.root);
}

Task<> drop_if_unused(Coordinator& coordinator, const TablePaths& paths) {
  ZnodeOps ops;
  ops.push_back(ZnodeOp::remove(paths.live_marker()));
  ops.push_back(ZnodeOp::remove(paths.replicas()));
  ops.push_back(ZnodeOp::create(paths.dropped_marker()));
  const bool is_dropped = co_await try_ops(coordinator, std::move(ops));
  if (is_dropped) co_await clear_dropped(coordinator, paths);
}

Task<std::optional<Enrolment>> try_join(Node& node, const TablePaths& paths, const std::string& name,
                                        const std::function<void(const SharedSchema&)>& check) {
  Coordinator& coordinator = node.coordinator();
  const Names wanted{paths.metadata(), paths.replicas(), paths.replica(name)};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  const std::optional<Znode>& metadata = znodes[0];
  const std::optional<Znode>& replicas = znodes[1];
  const std::optional<Znode>& namesake = znodes[2];
  if (!metadata || !replicas) co_return std::nullopt;
  if (namesake && namesake->data != node.options.name) fail_name_is_taken(paths, name, namesake->data);
  if (namesake || replicas->stat.child_count == 0) {
    co_await withdraw(node, paths, name);
    co_return std::nullopt;
  }

  Enrolment enrolment{paths, metadata_from_text(metadata->data)};
  check(enrolment.schema);
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  ops.push_back(ZnodeOp::check(paths.metadata(), metadata->stat.version));
  add_new_replica(node, paths, name, ops);
  const bool has_joined = co_await try_ops(coordinator, std::move(ops));
  if (!has_joined) co_return std::nullopt;
  const std::optional<Znode> log = co_await coordinator.get(paths.log());
  enrolment.log_end = log_head_from(paths, log).entries;
  co_return enrolment;
}

}  // namespace

Task<Enrolment> enrol(Node& node, std::string root, std::string name, SharedSchema schema,
                      std::function<void(const SharedSchema&)> check) {
  Coordinator& coordinator = node.coordinator();
  for (int round = 0; round < kMaxRounds; ++round) {
    const Names names = co_await children_or_none(coordinator, root);
    TablePaths paths{root};
    if (const auto dropped = id_after(names, TablePaths::kDroppedMarker)) {
      paths.id = *dropped;
      co_await clear_dropped(coordinator, paths);
    } else if (const auto live = id_after(names, TablePaths::kLiveMarker)) {
      paths.id = *live;
      std::optional<Enrolment> joined = co_await try_join(node, paths, name, check);
      if (joined) co_return std::move(*joined);
    } else if (has(names, "metadata") || has(names, "log") || has(names, "blocks") || has(names, "replicas")) {
      throw Error(ErrorCode::UNEXPECTED_NODE_IN_ZOOKEEPER,
                  "{} in ZooKeeper holds something other than a Varve table. Varve and ClickHouse servers cannot be "
                  "replicas of one table. Choose another path.",
                  root);
    } else {
      paths.id = fmt::format("{:016x}{:016x}", node.runtime.random(), node.runtime.random());
      const bool is_created = co_await try_create(node, paths, name, schema);
      if (is_created) co_return Enrolment{paths, schema};
    }
  }
  fail_contended(root);
}

Task<> activate(Node& node, const TablePaths& paths, const std::string& name) {
  Coordinator& coordinator = node.coordinator();
  const Names wanted{paths.live_marker(), paths.replica(name), paths.host(name), removed_marker(paths, name)};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  const std::optional<Znode>& replica = znodes[1];
  const std::optional<Znode>& host = znodes[2];
  if (!znodes[0]) fail_table_is_gone(paths);
  if (replica && replica->data != node.options.name) fail_name_is_taken(paths, name, replica->data);

  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  if (znodes[3]) ops.push_back(ZnodeOp::remove(removed_marker(paths, name)));
  if (!replica) ops.push_back(ZnodeOp::create(paths.replica(name), node.options.name));
  if (host && host->data != host_text(node.options.address))
    ops.push_back(ZnodeOp::set(paths.host(name), host_text(node.options.address)));
  const Names present = co_await children_or_none(coordinator, paths.replica(name));
  add_replica_children(paths, name, node.options.address, present, ops);
  if (ops.size() > 1) co_await apply_or_throw(coordinator, std::move(ops));
  co_await claim_ephemeral(coordinator, paths.is_active(name));
}

// The mark is not made if it is there already, or if the table is gone.
Task<> remove_replica(Coordinator& coordinator, const TablePaths& paths, const std::string& name) {
  ZnodeOps ops;
  ops.push_back(ZnodeOp::check(paths.live_marker()));
  ops.push_back(ZnodeOp::create(removed_marker(paths, name)));
  co_await try_ops(coordinator, std::move(ops));
  co_await remove_tree(coordinator, paths.replica(name));
}

Task<bool> was_removed(Coordinator& coordinator, const TablePaths& paths, const std::string& name) {
  const std::optional<ZnodeStat> mark = co_await coordinator.exists(removed_marker(paths, name));
  co_return mark.has_value();
}

Task<> withdraw(Node& node, const TablePaths& paths, const std::string& name) {
  Coordinator& coordinator = node.coordinator();
  const Names wanted{paths.replica(name), paths.live_marker()};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  if (!znodes[1]) co_return co_await clear_dropped(coordinator, paths);
  if (znodes[0] && znodes[0]->data == node.options.name) co_await remove_replica(coordinator, paths, name);
  co_await drop_if_unused(coordinator, paths);
}

Task<> evict(Coordinator& coordinator, const TablePaths& paths, const std::string& name) {
  co_await remove_replica(coordinator, paths, name);
  co_await drop_if_unused(coordinator, paths);
}

Task<std::optional<TablePaths>> find_table_at(Coordinator& coordinator, std::string root) {
  const Names names = co_await children_or_none(coordinator, root);
  if (const auto live = id_after(names, TablePaths::kLiveMarker)) co_return TablePaths{root, *live};
  if (const auto dropped = id_after(names, TablePaths::kDroppedMarker)) {
    const TablePaths paths{root, *dropped};
    co_await clear_dropped(coordinator, paths);
  }
  co_return std::nullopt;
}

void add_inactive_replica(const TablePaths& paths, const std::string& name, const std::string& node,
                          const std::string& address, ZnodeOps& ops) {
  ops.push_back(ZnodeOp::create(paths.replica(name), node));
  add_replica_children(paths, name, address, {}, ops);
}

Task<bool> remove_numbered_children(Coordinator& coordinator, std::string parent, uint64_t end, std::string guard) {
  Names names = co_await children_or_none(coordinator, parent);
  std::erase_if(names, [&](const std::string& name) { return sequence_number(name).value_or(0) >= end; });
  for (size_t first = 0; first < names.size(); first += kRemovalsPerMulti) {
    ZnodeOps ops;
    ops.push_back(ZnodeOp::check(guard));
    for (size_t i = first; i < std::min(first + kRemovalsPerMulti, names.size()); ++i) {
      ops.push_back(ZnodeOp::remove(parent + '/' + names[i]));
    }
    const bool are_removed = co_await try_ops(coordinator, std::move(ops));
    if (!are_removed) co_return false;
  }
  co_return true;
}

}  // namespace varve
