// shards/read/gather.h: asks several shards at once, and gives all their rows as one source, in no order.
//
// Each shard's rows come from one replica, all of them or none: a replica is replaced only while none of its rows has
// been passed on, so the first megabyte is held back. This node's own shard is read by the statement's own workers.
//
// It starts only once every shard has said that no partition has moved in or out since it asked them; if one has,
// start() throws UNFINISHED. See shards/move/move_watch.h.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/run/source.h"
#include "shards/cluster.h"
#include "shards/read/wire/protocol.h"

namespace varve::shards {

class Service;

struct Errand {
  Shard shard;
  std::string title;  // See Cluster::title().
  Request request;
};

// With by_shard, the rows get one more column: the number of their shard, as UInt32.
enum class Numbering { none, by_shard };

// How many rows have reached the shards' own LIMIT. Read it after the last row, while the source is alive.
struct RowsBeforeLimit {
  uint64_t total() const;

  std::atomic<uint64_t> on_other_nodes = 0;
  std::vector<std::function<uint64_t()>> on_this_node;
};

struct Gathering {
  std::vector<Errand> errands;
  std::vector<Type> types;
  bool answers_at_the_end = false;  // The shards give no row before they have read all theirs.
  Numbering numbering = Numbering::none;
  std::shared_ptr<RowsBeforeLimit> rows_before_limit = std::make_shared<RowsBeforeLimit>();

  // If the errands rest on what the shards were asked at this time, no partition may have moved since then either.
  std::optional<std::chrono::steady_clock::time_point> surveyed_at;
};

// Nothing is asked before the source is started, and destroying it cancels the shards' work.
SourcePtr gather(Gathering gathering, Service& service, std::shared_ptr<const QueryContext> context);

}  // namespace varve::shards
