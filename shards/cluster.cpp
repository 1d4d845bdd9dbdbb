#include "shards/cluster.h"

#include <algorithm>
#include <set>

#include "config/config.h"
#include "core/error.h"
#include "core/text/strings.h"

namespace varve::shards {

bool Shard::has_replica(const std::string& node) const { return std::ranges::count(replicas, node) > 0; }

Cluster Cluster::find(const std::string& name, const Config& config) {
  Cluster cluster{name};
  for (const auto& [macro, value] : config.macros) {
    if (name == fmt::format("{{{}}}", macro)) cluster.name = value;
  }
  const auto found = config.clusters.find(cluster.name);
  if (found == config.clusters.end()) {
    std::vector<std::string> known;
    known.reserve(config.clusters.size());
    for (const auto& other : config.clusters) known.push_back(other.first);
    throw Error(ErrorCode::CLUSTER_DOESNT_EXIST,
                "Requested cluster {} not found. system.clusters lists those that are configured.{}",
                quote_string(cluster.name), did_you_mean(cluster.name, known));
  }
  for (const ShardConfig& shard : found->second.shards) {
    cluster.shards.push_back({static_cast<uint32_t>(cluster.shards.size() + 1), shard.weight, shard.replicas});
  }
  return cluster;
}

Cluster Cluster::with_each_node_as_shard() const {
  Cluster spread{name};
  std::set<std::string> seen;
  for (const Shard& shard : shards) {
    for (const std::string& node : shard.replicas) {
      if (seen.insert(node).second) spread.shards.push_back({static_cast<uint32_t>(seen.size()), 1, {node}});
    }
  }
  return spread;
}

std::string Cluster::title(const Shard& shard) const {
  return fmt::format("Shard {} of the cluster {}", shard.number, quote_string(name));
}

}  // namespace varve::shards
