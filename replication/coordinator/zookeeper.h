// replication/coordinator/zookeeper.h: the Coordinator that a real ZooKeeper ensemble provides.
#pragma once

#include <memory>

#include "config/config.h"
#include "replication/async/runtime.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

// Returns at once and connects in the background, for as long as it takes. Destroy it off the loop, after its users
// have stopped and before `runtime`; that ends the session and removes its ephemeral znodes.
//
// It creates the configured root if that is missing. With an identity, no other may read or change what it creates.
std::unique_ptr<Coordinator> connect_to_zookeeper(Runtime& runtime, ZooKeeperConfig config);

}  // namespace varve
