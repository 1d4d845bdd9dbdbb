// query/table/sharded_table.h: what the analyzer and the planner know of a table whose rows lie on other nodes.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "query/table/table.h"

namespace varve {

namespace plan {
class ColumnMaker;
struct Node;
}  // namespace plan

// A scan may ask for a column named by this and a call, as in _shard.hostName(). Each shard computes that for itself.
inline constexpr std::string_view kNodeFactPrefix = "_shard.";

// What follows the table's name in FROM, and only the shards can make sense of.
struct ShardedClauses {
  struct Sample {
    double size = 0;
    double offset = 0;
  };

  bool says_final = false;  // And not only the setting final, which passes over tables that combine no rows.
  std::optional<Sample> sample;
};

// One mention of a sharded table in a query. It is never scanned as it is.
class ShardedSource : public Table {
 public:
  // Replaces every scan of any such table under `root` by a Gather, which takes along what steps the shards can run.
  virtual void distribute(std::unique_ptr<plan::Node>& root, plan::ColumnMaker& columns) const = 0;

  // The table `name` on all the shards of the same cluster, if a Distributed table says that it is sharded. Else null.
  virtual TablePtr whole_of(const ast::TableName& name, const QueryContext& context) const = 0;
};

// A second base of some tables.
class ShardedTable {
 public:
  virtual ~ShardedTable() = default;
  virtual std::shared_ptr<const ShardedSource> open(const ShardedClauses& clauses,
                                                    const QueryContext& context) const = 0;
};

}  // namespace varve
