// query/analyzer/from/beside_shards.h: the right side of a JOIN or an IN without GLOBAL, in a SELECT from shards.
//
// ClickHouse runs that side on every shard, so users name the shards' own table there. Here it is read once, so such a
// name has to mean the table's rows on all shards, and not this node's share of them.
#pragma once

#include <utility>

#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

// Lives while that side is analyzed.
class BesideShards {
 public:
  BesideShards(const Scope& scope, bool is_global) : current_(scope.analysis().beside_shards), outer_(current_) {
    if (scope.first_table_shards) current_ = is_global ? nullptr : scope.first_table_shards;
  }
  BesideShards(const BesideShards&) = delete;
  BesideShards& operator=(const BesideShards&) = delete;
  ~BesideShards() { current_ = std::move(outer_); }

 private:
  std::shared_ptr<const ShardedSource>& current_;
  std::shared_ptr<const ShardedSource> outer_;
};

}  // namespace varve::analyzer
