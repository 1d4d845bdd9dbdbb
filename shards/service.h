// shards/service.h: all that a server needs to know of shards, and what the tables of this folder share.
//
// Start: construct, register_engines(), load the Tables, serve(), open the fetch port, start().
// Stop: close the ports, destroy the Tables, and then this.
//
// Thread-safe.
#pragma once

#include <memory>

#include "shards/nodes.h"
#include "shards/remote_statement.h"

namespace varve {
class EngineRegistry;
class LiveConfig;
}  // namespace varve

namespace varve::shards {

class FlatAggregations;
class MoveWatch;
class PlacementRecord;

class Service {
 public:
  Service(const LiveConfig& config, Node& self, PeerNetwork& network, Catalog& catalog);
  ~Service();

  void register_engines(EngineRegistry& registry);  // Distributed, cluster() and clusterAllReplicas().
  void serve(StatementHost& host);                  // Answers other nodes. `host` outlives the fetch port.
  void start() { nodes_.start(); }

  Cluster cluster(const std::string& name) const;  // As the configuration has it now. See Cluster::find().
  Nodes& nodes() { return nodes_; }
  PlacementRecord& placement() { return *placement_; }
  MoveWatch& moves() { return *moves_; }
  FlatAggregations& flat_aggregations() { return *flat_aggregations_; }

 private:
  const LiveConfig& config_;
  PeerNetwork& network_;
  Nodes nodes_;
  const std::unique_ptr<PlacementRecord> placement_;
  const std::unique_ptr<MoveWatch> moves_;
  const std::unique_ptr<FlatAggregations> flat_aggregations_;
};

}  // namespace varve::shards
