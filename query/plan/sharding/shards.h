// query/plan/sharding/shards.h: what the planner knows of a table whose rows lie on other nodes.
#pragma once

#include <string>

#include "core/run/source.h"

namespace varve::plan {

// The steps that every shard of a table runs for one query.
class ShardWork {
 public:
  virtual ~ShardWork() = default;

  virtual std::string describe() const = 0;  // Which shards, for EXPLAIN.
  virtual SourcePtr run() const = 0;
};

}  // namespace varve::plan
