// shards/write/sharded_write.h: rows on their way to the shards of a cluster. All stage theirs, and only then any
// commits.
//
// A shard is called when it gets its first rows, so one that gets none may be down. Destroying this before commit()
// stores nothing anywhere. Shards are named by their positions in the cluster. For one thread.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shards/write/commit_report.h"
#include "shards/write/replica_call.h"

namespace varve::shards {

class ShardedWrite {
 public:
  // `nodes`, `cluster` and `context` outlive it.
  ShardedWrite(Nodes& nodes, const Cluster& cluster, const Opening& opening, const QueryContext& context);

  void open(std::span<const size_t> shards);         // Those that are not open yet.
  void send(size_t shard, std::string_view images);  // Of chunks. Requires that the shard is open.
  void end_batch();                                  // Has the shards stage what they were sent.

  // After the last batch. Returns once every shard has staged and checked all its rows.
  void prepare();

  // Does not throw for what goes wrong on a shard or on the way. `identity` is the whole statement's.
  CommitReport commit(const std::optional<InsertIdentity>& identity);

 private:
  struct Share {
    ReplicaCalls calls;
    std::string unsent = start_message(Step::rows);
  };

  static void flush(Share& share);
  std::vector<ReplicaCall*> all_calls() const;

  Nodes& nodes_;
  const Cluster& cluster_;
  const std::string opening_;
  const QueryContext& context_;
  std::vector<Share> shares_;
};

}  // namespace varve::shards
