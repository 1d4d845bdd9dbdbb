// shards/write/router.h: chooses the shard of each row of one INSERT, and the same again if that is repeated.
//
// Where a repetition may have to be recognized, rand() and rand64() in the key draw from the statement itself: from
// its token or else its first row, and from each row's number. The rows of a SELECT may come in another order next
// time, so there they draw from each row's values. These draws must not change between releases.
#pragma once

#include <vector>

#include "expr/expression.h"
#include "query/insert/forwarder.h"
#include "shards/cluster.h"

namespace varve::shards {

class Router {
 public:
  // `key` may be null. `first` are the statement's first rows, as supplied. `cluster` outlives it.
  Router(const ast::ExpressionPtr& key, const Cluster& cluster, const ForwardedInsert& insert, const InputChunk& first,
         const QueryContext& context);

  // For each row, a position in cluster.shards. `stored` are the rows of `supplied`, completed. `first_row` counts the
  // statement's earlier rows. Thread-safe.
  std::vector<uint32_t> route(const Chunk& supplied, const Chunk& stored, uint64_t first_row) const;

  // False if the key depends on the time or on chance in another way, as through a column's DEFAULT.
  bool is_repeatable() const { return is_repeatable_; }

 private:
  Vector draws(const Chunk& supplied, uint64_t first_row) const;

  const Cluster& cluster_;
  const bool is_select_;
  ExpressionPtr key_;  // Null with one shard. It reads the stored columns, and then the draws.
  bool has_draws_ = false;
  uint64_t seed_ = 0;
  bool is_repeatable_ = true;
};

}  // namespace varve::shards
