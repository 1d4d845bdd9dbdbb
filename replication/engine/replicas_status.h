// replication/engine/replicas_status.h: this server's replicas in sum, for a load balancer and for metrics.
//
// The server should get reads unless a replica refuses them or is far behind. That a replica is read-only is no reason:
// without ZooKeeper all are, and all still serve.
#pragma once

#include <cstdint>
#include <string>

namespace varve {

class TablesSnapshot;
struct Replica;

// The age in seconds of the oldest commit whose rows the replica knows of and does not show. On the loop.
uint64_t delay_of(const Replica& replica);

struct ReplicasStatus {
  bool is_ok = true;
  std::string details;  // A line for each table.
};

struct ReplicaTotals {
  uint64_t replicas = 0;
  uint64_t read_only = 0;
  uint64_t longest_delay = 0;
  uint64_t queue_entries = 0;
  uint64_t longest_queue = 0;
  uint64_t lost_parts = 0;
};

// These block, but need no coordinator.
ReplicasStatus replicas_status(const TablesSnapshot& tables);
ReplicaTotals replica_totals(const TablesSnapshot& tables);

}  // namespace varve
