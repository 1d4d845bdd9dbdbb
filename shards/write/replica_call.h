// shards/write/replica_call.h: the initiator's calls to the replicas of one shard. See protocol.h. For one thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "shards/nodes.h"
#include "shards/write/protocol.h"

namespace varve::shards {

// Its errors name the shard and the node. Destroying it before the commit discards what the replica has staged.
class ReplicaCall {
 public:
  // Sends the Opening.
  ReplicaCall(Nodes& nodes, const Shard& shard, std::string node, std::string_view opening, const Execution& execution);

  uint32_t shard_number() const { return shard_number_; }
  std::string title() const;  // "shard 2 on server3".

  void await_readiness();
  const Readiness& readiness() const { return readiness_; }

  void send(std::string_view message);
  void await_staged();

  void send_commit(const std::optional<InsertIdentity>& identity);
  CommitOutcome await_outcome();

 private:
  template <typename Action>
  auto attempt(Action action);

  Nodes& nodes_;
  const uint32_t shard_number_;
  const std::string node_;
  std::unique_ptr<OutgoingCall> call_;
  Readiness readiness_;
};
using ReplicaCalls = std::vector<std::unique_ptr<ReplicaCall>>;

// Finds those that a shard's rows must be sent to: one that takes writes, or all if they do not replicate the table.
class ReplicaChoice {
 public:
  // Calls the best replica and does not wait for it, so that all shards can answer at once. The arguments outlive it.
  ReplicaChoice(Nodes& nodes, const Cluster& cluster, const Shard& shard, std::string_view opening,
                const QueryContext& context);

  ReplicaCalls finish() &&;

 private:
  void call_next();
  std::unique_ptr<ReplicaCall> next_ready();  // Null once all were tried.
  void note_failure(const Error& error);
  ReplicaCalls with_all_others(std::unique_ptr<ReplicaCall> first);
  [[noreturn]] void fail(std::string_view lack) const;

  Nodes& nodes_;
  const Cluster& cluster_;
  const Shard& shard_;
  const std::string_view opening_;
  const QueryContext& context_;
  const std::vector<std::string> candidates_;
  size_t tried_ = 0;
  std::unique_ptr<ReplicaCall> called_;
  std::vector<Error> failures_;
};

}  // namespace varve::shards
