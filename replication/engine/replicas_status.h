// replication/engine/replicas_status.h: whether a load balancer should send reads to this server.
//
// It should unless a replica refuses them or is far behind. That a replica is read-only is no reason: without ZooKeeper
// all are, and all still serve.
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

ReplicasStatus replicas_status(const TablesSnapshot& tables);  // Blocks, but needs no coordinator.

}  // namespace varve
