// shards/nodes.h: the way to other nodes: where they listen, and which of a shard's replicas to try first.
//
// Addresses come from the coordinator. The last known ones are kept in the journal, so that shards can be read while
// it is down, even after a restart.
//
// Thread-safe. Its methods may block, so none is called on the loop.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "replication/async/event.h"
#include "replication/node/directory.h"
#include "replication/peers/peer_network.h"
#include "shards/cluster.h"

namespace varve {
class Catalog;
class Node;
class Scope;
struct Settings;
}  // namespace varve

namespace varve::shards {

class Nodes {
 public:
  Nodes(Node& self, PeerNetwork& network, Catalog& catalog);
  ~Nodes();

  void start();  // Follows the coordinator's list of nodes from now on.

  const std::string& own_name() const;
  bool has_fetch_port() const;  // A node without a coordinator has none, and knows no other node.

  // Best first: this node if prefer_localhost_replica is on, then the others in turn, and last those that failed
  // lately.
  std::vector<std::string> replicas_to_try(const Shard& shard, const Settings& settings);

  // Throws PeerFailure, also for a node that has never been seen.
  std::unique_ptr<OutgoingCall> call(const std::string& node, std::string_view path, const CallOptions& options);

  // After a PeerFailure. For a while the node is tried last.
  void note_failure(const std::string& node);

 private:
  Task<> follow();
  Task<> read_and_watch(Event changed);
  void learn(const NodeDirectory& directory);
  std::optional<std::string> known_address(const std::string& node);
  void store_addresses();

  Node& self_;
  PeerNetwork& network_;
  Catalog& catalog_;
  const std::unique_ptr<Scope> scope_;

  std::mutex mutex_;
  std::map<std::string, std::string> addresses_;
  bool is_stored_ = true;
  std::map<std::string, std::chrono::steady_clock::time_point> last_failures_;
  std::map<std::string, size_t> turns_;  // By the first replica of a shard.
};

}  // namespace varve::shards
