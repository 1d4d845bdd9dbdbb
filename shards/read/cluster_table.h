// shards/read/cluster_table.h: a table on each shard of a cluster, as one query reads it.
//
// A Distributed table makes one for each time that a query names it, and cluster() is one. Immutable.
#pragma once

#include "query/table/sharded_table.h"
#include "shards/read/gather.h"

namespace varve::shards {

inline constexpr std::string_view kShardNumberColumn = "_shard_num";

struct ClusterTarget {
  // `request` gets the statement and the table.
  Errand errand(const Shard& shard, Request request, const RemoteStatement& statement) const;

  std::string name;  // For RemoteStatement::through().
  Cluster cluster;
  ast::TableName table;             // Empty for a table function.
  std::string source;               // The table or the function, as SQL.
  ast::ExpressionPtr sharding_key;  // May be null.
};

class ClusterTable final : public ShardedSource, public ShardedTable {
 public:
  ClusterTable(Service& service, ClusterTarget target, DefinitionPtr definition, ShardedClauses clauses = {})
      : service_(service), target_(std::move(target)), definition_(std::move(definition)), clauses_(clauses) {}

  Service& service() const { return service_; }
  const ClusterTarget& target() const { return target_; }
  const ShardedClauses& clauses() const { return clauses_; }

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return definition_; }
  TableAbilities abilities() const override { return {.final = true}; }
  Columns virtual_columns() const override;

  std::shared_ptr<const ShardedSource> open(const ShardedClauses& clauses, const QueryContext& context) const override;
  void distribute(std::unique_ptr<plan::Node>& root, plan::ColumnMaker& columns) const override;
  TablePtr whole_of(const ast::TableName& name, const QueryContext& context) const override;

 private:
  Service& service_;
  const ClusterTarget target_;
  const DefinitionPtr definition_;
  const ShardedClauses clauses_;
};

}  // namespace varve::shards
