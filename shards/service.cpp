#include "shards/service.h"

#include "config/live_config.h"
#include "shards/distributed_table.h"
#include "shards/move/move_statement.h"
#include "shards/move/move_watch.h"
#include "shards/read/cluster_function.h"
#include "shards/read/planning/leading_groups.h"
#include "shards/read/serving/answer.h"
#include "shards/read/serving/placement.h"
#include "shards/write/protocol.h"
#include "shards/write/receiver.h"

namespace varve::shards {

Service::Service(const LiveConfig& config, Node& self, PeerNetwork& network, Catalog& catalog)
    : config_(config),
      network_(network),
      nodes_(self, network, catalog),
      placement_(std::make_unique<PlacementRecord>()),
      moves_(std::make_unique<MoveWatch>()),
      flat_aggregations_(std::make_unique<FlatAggregations>()) {}

Service::~Service() = default;

void Service::register_engines(EngineRegistry& registry) {
  registry.add({.name = std::string(kDistributedEngine),
                .summary = "Stands for a table on each shard of a cluster, and stores nothing itself.",
                .open = [this](const TableToOpen& table) { return std::make_shared<DistributedTable>(table, *this); }});
  const auto add_function = [&](std::string name, ShardsOf shards) {
    registry.add_table_function(std::move(name),
                                [this, shards](const ast::Function& call, const QueryContext& context) {
                                  return call_cluster_function(call, shards, *this, context);
                                });
  };
  add_function("cluster", ShardsOf::cluster);
  add_function("clusterAllReplicas", ShardsOf::each_node);
}

void Service::serve(StatementHost& host) {
  network_.route(std::string(kReadPath), [this, &host](IncomingCall& call) { serve_read(call, host, *this); });
  network_.route(std::string(kInsertPath), [this, &host](IncomingCall& call) { receive_share(call, host, *moves_); });
  network_.route(std::string(kMovePath), [this, &host](IncomingCall& call) { serve_move(call, *this, host); });
}

Cluster Service::cluster(const std::string& name) const { return Cluster::find(name, *config_.current()); }

}  // namespace varve::shards
