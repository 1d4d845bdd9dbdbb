// query/plan/shard_work.h: what stands behind a Gather step. The folder shards/ makes these.
#pragma once

#include <string>

#include "core/run/source.h"

namespace varve::plan {

struct Node;

class ShardWork {
 public:
  virtual ~ShardWork() = default;

  // For EXPLAIN: one line, and the steps that give the rows.
  virtual std::string describe() const = 0;
  virtual const Node& steps() const = 0;

  // Gives the columns of its Gather, with the rows in no order. The source may refer to this object.
  virtual SourcePtr run() const = 0;

  // After the last row: how many rows have reached the LIMIT that ends the shards' steps, if there is one.
  virtual uint64_t rows_before_limit() const { return 0; }
};

}  // namespace varve::plan
