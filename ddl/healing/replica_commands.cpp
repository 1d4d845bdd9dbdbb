#include "ddl/healing/replica_commands.h"

#include <algorithm>
#include <set>

#include "core/log.h"
#include "core/text/strings.h"
#include "ddl/distributed/queue.h"
#include "ddl/qualify.h"
#include "query/views/materialized_view.h"
#include "replication/engine/replicated_table.h"
#include "replication/node/node.h"
#include "replication/replica/membership.h"
#include "replication/replica/rejoin/restore.h"
#include "replication/replica/rejoin/standing.h"
#include "replication/replica/replica.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Replicas = std::vector<Replica*>;  // Kept by the statement's snapshot.

// A ZooKeeper that has lost its data refuses the old session, which the client gives up only after its timeout.
constexpr std::chrono::milliseconds kRegistrationPatience = 30s;

Replica* replica_of(const TablePtr& table) {
  const auto* replicated = dynamic_cast<const ReplicatedTable*>(table.get());
  return replicated ? &replicated->replica() : nullptr;
}

Replicas replicas_named(const ast::TableName& name, const QueryContext& context) {
  if (!name.table.empty()) {
    if (Replica* replica = replica_of(storage_of(context.table(name), context))) return {replica};
    throw Error(ErrorCode::BAD_ARGUMENTS, "Table {} is not replicated.", qualify(name, context).text());
  }
  if (!name.database.empty()) context.snapshot->require_database(name.database);
  Replicas replicas;
  for (const NamedTable& named : context.snapshot->all_tables(TablesSnapshot::Hidden::included)) {
    if (!name.database.empty() && named.name.database != name.database) continue;
    if (Replica* replica = replica_of(named.table)) replicas.push_back(replica);
  }
  return replicas;
}

// One table's refusal does not keep the others from being restored.
void restore_replicas(const Replicas& replicas, const QueryContext& context) {
  std::optional<Error> refusal;
  Replicas restored;
  for (Replica* replica : replicas) {
    try {
      replica->scope.block_on(restore_table(*replica), &context.execution);
      restored.push_back(replica);
    } catch (const Error& error) {
      context.execution.check();
      if (!refusal) refusal = error;
    }
  }
  if (refusal) throw Error(*refusal);
  for (Replica* replica : restored) {
    try {
      replica->scope.block_on(await_rejoining(*replica, context.settings.receive_timeout), &context.execution);
    } catch (const Error& error) {
      context.execution.check();
      if (error.code() != ErrorCode::ABORTED) throw;  // Else it was dropped or rebuilt meanwhile.
    }
  }
}

// Gives the node of that replica, or "" if the coordinator does not have it.
Task<std::string> require_inactive(Coordinator& coordinator, TablePaths paths, std::string name) {
  const std::vector<std::string> wanted{paths.replica(name), paths.is_active(name)};
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, wanted);
  if (!znodes[1]) co_return znodes[0].value_or(Znode()).data;
  throw Error(
      ErrorCode::TABLE_WAS_NOT_DROPPED,
      "The replica {} is active. Run DROP TABLE on its server, or stop that and wait for its session to expire.",
      paths.replica(name));
}

[[noreturn]] void fail_own_replica(const Replica& replica) {
  throw Error(ErrorCode::TABLE_WAS_NOT_DROPPED, "{} on this server is the replica {}. Use DROP TABLE.", replica.title(),
              replica.paths.replica(replica.name));
}

Task<> drop_at_path(Node& node, std::string root, std::string name) {
  const std::optional<TablePaths> paths = co_await find_table_at(node.coordinator(), root);
  if (!paths) throw Error(ErrorCode::TABLE_WAS_NOT_DROPPED, "ZooKeeper has no table at {}. Check the path.", root);
  const std::shared_ptr<Replica> own = node.find_replica(paths->replica(name));
  if (own && own->paths.id == paths->id) fail_own_replica(*own);
  co_await require_inactive(node.coordinator(), *paths, name);
  co_await evict(node.coordinator(), *paths, name);
}

// Its statements, its mirror and its formats no longer hold anything back.
Task<> retire_node(Coordinator& coordinator, std::string name) {
  const std::optional<ZnodeStat> active = co_await coordinator.exists(node_path(name) + "/is_active");
  if (active) co_return;
  co_await release_ddl_entries(coordinator, name);
  co_await remove_tree(coordinator, node_path(name));
}

// Nothing is dropped unless all can be.
Task<> drop_from_tables(Node& node, const Replicas& replicas, std::string name, bool with_node) {
  Coordinator& coordinator = node.coordinator();
  std::set<std::string> nodes;
  for (const Replica* replica : replicas) {
    if (replica->name == name) fail_own_replica(*replica);
    std::string owner = co_await require_inactive(coordinator, replica->paths, name);
    if (!owner.empty()) nodes.insert(std::move(owner));
  }
  // First, because it is the replicas that say which node is meant if the statement has to be run again.
  if (nodes.empty()) nodes.insert(name);
  for (const std::string& owner : nodes) {
    if (with_node) co_await retire_node(coordinator, owner);
  }
  for (Replica* replica : replicas) {
    co_await forget_replica(*replica, name);
    const std::optional<ZnodeStat> live = co_await coordinator.exists(replica->paths.live_marker());
    if (live) co_await remove_replica(coordinator, replica->paths, name);
  }
}

void drop_replica(Node& node, const ast::System& system, const QueryContext& context) {
  const std::string& name = system.replica;
  if (name.empty() || name.find('/') != std::string::npos) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} is not the name of a replica.", quote_string(name));
  }
  normalize_znode_path('/' + name);
  if (!system.zookeeper_path.empty()) {
    node.scope.block_on(drop_at_path(node, normalize_znode_path(system.zookeeper_path), name), &context.execution);
  } else {
    const bool with_node = system.table.database.empty() && system.table.table.empty();
    const Replicas replicas = replicas_named(system.table, context);
    node.scope.block_on(drop_from_tables(node, replicas, name, with_node), &context.execution);
  }
  log::info("Dropped the replica {}.", quote_string(name));
}

}  // namespace

void run_replica_command(Node& node, const ast::System& system, const QueryContext& context) {
  const auto patience = std::min(kRegistrationPatience, context.settings.receive_timeout);
  node.scope.block_on(node.require_registration(patience), &context.execution);
  if (system.kind == ast::System::Kind::drop_replica) return drop_replica(node, system, context);
  restore_replicas(replicas_named(system.table, context), context);
}

}  // namespace varve
