// replication/service.h: all that a server needs to know of replication.
//
// Start: construct, register_engines(), load the Tables, attach_system_tables(), open the fetch port, start().
// Stop: close the ports, destroy the Tables, destroy this, and then the peers, the coordinator and the runtime.
//
// Thread-safe. Its methods may block, so none is called on the loop.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "query/engines/engines.h"
#include "replication/async/runtime.h"
#include "replication/node/directory.h"

namespace varve {

class Coordinator;
class Node;
class Peers;
class Tables;

struct NodeOptions {
  std::string name;
  std::string address;  // "host:port" of the fetch port, as other nodes reach it.
  std::map<std::string, std::string> macros;
  uint16_t http_port = 0;
  uint64_t kept_log_entries = 1000;  // Of each table, in the coordinator. A replica further behind adopts a state.
};

class Replication {
 public:
  // Without a coordinator, replicated tables can be read and dropped, and anything else fails with NO_ZOOKEEPER.
  Replication(NodeOptions options, Runtime& runtime, Coordinator* coordinator, Peers& peers,
              const EngineResources& resources);
  ~Replication();

  // ReplicatedMergeTree and its kin.
  void register_engines(EngineRegistry& registry);

  // system.replicas, system.replication_queue and system.zookeeper.
  void attach_system_tables(Tables& tables);

  // Returns at once. The node registers, and its replicas become active, whenever the coordinator can be reached.
  void start();

  // Serves the body of a request to kPeerEndpoint, whose secret the caller has checked.
  std::string answer_peer(std::string_view request);

  // Where the nodes are, also those that are down.
  NodeDirectory known_nodes();

  Node& node() const { return *node_; }

 private:
  std::unique_ptr<Node> node_;
};

}  // namespace varve
