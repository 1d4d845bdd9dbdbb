// tests/simulator/fakes/fake_coordinator.h: a ZooKeeper server and its client, over the simulated network.
//
// As with the real ones, a request that was sent on a connection which then broke may still be applied: until its
// session expires or connects again. contract.cpp holds both to the same behaviour.
#pragma once

#include <map>
#include <memory>

#include "replication/async/runtime.h"
#include "tests/simulator/fakes/network.h"
#include "tests/simulator/fakes/znode_tree.h"

namespace varve::sim {

inline constexpr std::chrono::milliseconds kSessionTimeout = 6s;

class FakeZooKeeper {
 public:
  struct Connection;

  explicit FakeZooKeeper(const Network& network);

  // A client that lives as long as the simulation does, or until its loop stops.
  Coordinator& connect(const std::string& host, Runtime& runtime);

  void expire_sessions_of(const std::string& host);

  // Removes a znode and all below it, as an operator's mistake does.
  void erase(const std::string& path);
  void lose_all_data();

  // Returns once a transaction of the host's appender was applied and before its reply arrives, or at the deadline.
  void await_commit_of(const std::string& host, Time deadline) { wait(&commits_[host], deadline); }

 private:
  class Client;

  // Gives the connection the session that it asks for, if that is still alive, or else a new one.
  void accept(const std::shared_ptr<Connection>& connection);
  bool serves(const Connection& connection) const;
  MultiResult apply(const ZnodeOps& ops, int64_t session);
  void expire_if(const std::function<bool(const Connection&)>& condition);
  void expire_silent_sessions();

  const Network& network_;
  ZnodeTree tree_;
  std::map<int64_t, std::shared_ptr<Connection>> sessions_;  // The latest connection of each.
  std::map<std::string, uint64_t> commits_;                  // By host.
  int64_t last_session_ = 0;
  std::vector<std::unique_ptr<Coordinator>> clients_;
};

}  // namespace varve::sim
