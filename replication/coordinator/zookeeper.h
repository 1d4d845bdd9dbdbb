// replication/coordinator/zookeeper.h: the Coordinator that a real ZooKeeper ensemble provides.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "replication/async/runtime.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

struct ZooKeeperOptions {
  std::vector<std::string> hosts;  // Each is "host:port".
  std::chrono::milliseconds session_timeout{10'000};
};

// Returns at once and connects in the background, for as long as it takes. Destroy it off the loop, after its users
// have stopped and before `runtime`; that ends the session and removes its ephemeral znodes.
std::unique_ptr<Coordinator> connect_to_zookeeper(Runtime& runtime, ZooKeeperOptions options);

}  // namespace varve
