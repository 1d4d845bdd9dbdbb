#include "replication/service.h"

#include "query/engines/merge_tree_schema.h"
#include "replication/engine/replicated_table.h"
#include "replication/engine/system_tables.h"
#include "replication/node/node.h"
#include "replication/replica/serve.h"

namespace varve {

Replication::Replication(NodeOptions options, Runtime& runtime, Coordinator* coordinator, Peers& peers,
                         const EngineResources& resources)
    : node_(std::make_unique<Node>(std::move(options), runtime, coordinator, peers, resources)) {}

Replication::~Replication() { node_->scope.stop(); }

void Replication::register_engines(EngineRegistry& registry) {
  for (const MergeTreeKind& kind : merge_tree_kinds()) {
    registry.add(
        {.name = fmt::format("Replicated{}", kind.name),
         .summary = fmt::format("A {} whose replicas share a log in ZooKeeper.", kind.name),
         .open = [this](const TableToOpen& table) { return std::make_shared<ReplicatedTable>(table, *node_); }});
  }
}

void Replication::attach_system_tables(Tables& tables) {
  tables.attach_system_table("replicas", make_replicas_table(*node_));
  tables.attach_system_table("replication_queue", make_replication_queue_table(*node_));
  tables.attach_system_table("zookeeper", make_zookeeper_table(*node_));
}

void Replication::start() {
  node_->runtime.loop->post([this] { node_->start(); });
}

NodeDirectory Replication::known_nodes() { return node_->scope.block_on(node_->known_nodes()); }

std::string Replication::answer_peer(std::string_view request) {
  return encode(node_->scope.block_on(serve_peer(*node_, decode_request(request))));
}

}  // namespace varve
