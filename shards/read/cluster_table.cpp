#include "shards/read/cluster_table.h"

#include <algorithm>

#include "query/table/tables.h"
#include "shards/distributed_table.h"
#include "shards/read/planning/distribution.h"
#include "shards/service.h"
#include "sql/printer.h"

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

TablePtr ClusterTable::whole_of(const ast::TableName& name, const QueryContext& context) const {
  if (context.is_temporary(name) || (name.database.empty() && context.external_tables.contains(name.table)))
    return nullptr;
  const ast::TableName full{context.database_of(name), name.table};
  const auto is_it = [&](const ast::TableName& other) {
    return other.database == full.database && other.table == full.table;
  };
  const auto stands_for_it = [&](const NamedTable& named) {
    const auto* distributed = dynamic_cast<const DistributedTable*>(named.table.get());
    return distributed && is_it(distributed->arguments().table) &&
           service_.cluster(distributed->arguments().cluster).name == target_.cluster.name;
  };
  if (!is_it(target_.table) && std::ranges::none_of(context.snapshot->all_tables(), stands_for_it)) return nullptr;

  auto definition = std::make_shared<TableDefinition>();
  definition->engine.name = kDistributedEngine;
  definition->columns = context.table(name)->definition(context)->columns;
  ClusterTarget target{.name = fmt::format("cluster({}, {})", target_.cluster.name, to_sql(full)),
                       .cluster = target_.cluster,
                       .table = full,
                       .source = to_sql(full)};
  return std::make_shared<ClusterTable>(service_, std::move(target), std::move(definition));
}

}  // namespace varve::shards
