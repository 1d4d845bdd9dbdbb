#include "shards/read/cluster_table.h"

#include "shards/read/planning/distribution.h"

namespace varve::shards {

Errand ClusterTarget::errand(const Shard& shard, Request request, const RemoteStatement& statement) const {
  request.statement = statement;
  request.table = table;
  return {shard, cluster.title(shard), std::move(request)};
}

// All but the first come from the table on the shard, and fail there if it lacks them.
Columns ClusterTable::virtual_columns() const {
  const Type name = Type(TypeId::string).low_cardinality();
  return {{std::string(kShardNumberColumn), TypeId::uint32},
          {"_database", name},
          {"_table", name},
          {"_part", name},
          {"_partition_id", name},
          {"_sample_factor", TypeId::float64}};
}

std::shared_ptr<const ShardedSource> ClusterTable::open(const ShardedClauses& clauses, const QueryContext&) const {
  return std::make_shared<ClusterTable>(service_, target_, definition_, clauses);
}

void ClusterTable::distribute(plan::NodePtr& root, plan::ColumnMaker& columns) const { distribute_plan(root, columns); }

}  // namespace varve::shards
