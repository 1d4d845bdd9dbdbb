// shards/cluster.h: the shards of a cluster, as one statement sees them whatever is reloaded meanwhile.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace varve {
struct Config;
}

namespace varve::shards {

struct Shard {
  uint32_t number = 0;  // From 1, as in _shard_num.
  uint32_t weight = 1;
  std::vector<std::string> replicas;  // Node names. Never empty.

  bool has_replica(const std::string& node) const;
};

struct Cluster {
  // `name` may be a macro, as in '{cluster}'. Throws CLUSTER_DOESNT_EXIST.
  static Cluster find(const std::string& name, const Config& config);

  Cluster with_each_node_as_shard() const;
  std::string title(const Shard& shard) const;  // "Shard 2 of the cluster 'main'".

  std::string name;
  std::vector<Shard> shards;  // In the order of their numbers.
};

}  // namespace varve::shards
