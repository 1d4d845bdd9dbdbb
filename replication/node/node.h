// replication/node/node.h: what all the replicas of one server share. Use on the loop only.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "replication/async/scope.h"
#include "replication/coordinator/coordinator.h"
#include "replication/node/appender.h"
#include "replication/node/directory.h"
#include "replication/peers/peers.h"
#include "replication/service.h"

namespace varve {

struct Replica;

// Whoever is removing a tree of znodes gets this long to finish before they are written again.
inline constexpr std::chrono::milliseconds kPauseAfterRemoval{500};

class Node {
 public:
  // These may be used on any thread.
  Node(NodeOptions options, Runtime& runtime, Coordinator* coordinator, Peers& peers, EngineResources resources);
  bool has_coordinator() const { return coordinator_ != nullptr; }
  Coordinator& coordinator() const;  // Throws NO_ZOOKEEPER if there is none.

  // Starts to register the node and to append for its replicas.
  void start();

  // Whether this session has taken the node's name in the coordinator. Nothing is written there before.
  bool is_registered() const;
  std::string why_unregistered() const;
  Task<> await_registration();
  Task<> require_registration(std::chrono::milliseconds timeout);  // Throws KEEPER_EXCEPTION with the reason.

  // As the coordinator has them, or had them when it last answered.
  Task<NodeDirectory> known_nodes();

  std::string path() const;
  uint64_t run_id() const { return run_id_; }  // Differs between two runs of a server.
  int64_t unix_time() const;

  // Null if no table of this server is that replica.
  std::shared_ptr<Replica> find_replica(const std::string& replica_path) const;

  const NodeOptions options;
  Runtime& runtime;
  Peers& peers;
  const EngineResources resources;
  Scope scope;
  Appender appender;

  std::map<std::string, std::weak_ptr<Replica>> replicas;  // By their paths.
  Semaphore membership_turn{1};                            // Held by a CREATE or a DROP.
  Semaphore fetch_slots{8};
  Semaphore small_merge_slots{1};  // Apart from the large, so that an hour's merge does not hold back writers.
  Semaphore large_merge_slots;

 private:
  Task<> keep_registered();
  Task<> register_session(Event name_changed);
  Task<> refuse_if_name_is_in_use();

  Coordinator* const coordinator_;
  uint64_t run_id_ = 0;
  int64_t registered_session_ = 0;
  std::string registration_failure_;
  Event registration_changed_;
  NodeDirectory known_nodes_;
};

}  // namespace varve
