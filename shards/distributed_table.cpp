#include "shards/distributed_table.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/table/tables.h"
#include "shards/move/move_statement.h"
#include "shards/read/cluster_table.h"
#include "shards/service.h"
#include "shards/sharding_key.h"
#include "shards/write/distributed_insert.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

bool changes_rows(const ast::AlterCommand& command) {
  using Kind = ast::AlterCommand::Kind;
  switch (command.kind) {
    case Kind::update:
    case Kind::delete_:
    case Kind::clear_column:
    case Kind::materialize_column:
    case Kind::drop_partition:
    case Kind::drop_detached:
    case Kind::detach_partition:
    case Kind::attach_partition:
    case Kind::replace_partition:
    case Kind::move_partition: return true;
    default: return false;
  }
}

}  // namespace

DistributedTable::DistributedTable(const TableToOpen& table, Service& service)
    : StoredTable(table.catalog, table.id),
      service_(service),
      arguments_(EngineArguments::parse(table.definition.engine)),
      points_at_own_name_(arguments_.table.database == table.database && arguments_.table.table == table.name) {
  check_definition(table.definition);
}

std::string DistributedTable::name(const QueryContext& context) const {
  const TableStatePtr seen = state(context);
  return QualifiedName{seen->database, seen->name}.text();
}

std::shared_ptr<const ShardedSource> DistributedTable::open(const ShardedClauses& clauses,
                                                            const QueryContext& context) const {
  ClusterTarget target{.name = name(context),
                       .cluster = service_.cluster(arguments_.cluster),
                       .table = arguments_.table,
                       .source = to_sql(arguments_.table),
                       .sharding_key = arguments_.sharding_key};
  return std::make_shared<ClusterTable>(service_, std::move(target), definition(context), clauses);
}

InsertResult DistributedTable::forward(const ForwardedInsert& insert, const QueryContext& context) const {
  return insert_into_shards(*this, insert, service_, context);
}

void DistributedTable::alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  if (moves_partition(commands)) return move_partition(*this, commands, service_, context);
  if (std::ranges::any_of(commands, changes_rows)) refer_to_shards(context);
  StoredTable::alter(commands, context);
}

void DistributedTable::truncate(const QueryContext& context) { refer_to_shards(context); }

void DistributedTable::optimize(const ast::Optimize& /*statement*/, const QueryContext& context) {
  refer_to_shards(context);
}

void DistributedTable::refer_to_shards(const QueryContext& context) const {
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "This statement is not implemented for the Distributed table {}, which stores no rows. Nothing was "
              "changed. Run it on {} ON CLUSTER {}.",
              name(context), to_sql(arguments_.table), backquote_if_needed(arguments_.cluster));
}

// A loop through other tables or nodes shows only when a statement goes round it.
void DistributedTable::on_create(TableDefinition& /*definition*/, Transaction& /*record*/,
                                 const QueryContext& /*context*/) {
  const Cluster cluster = service_.cluster(arguments_.cluster);
  const auto is_here = [&](const Shard& shard) { return shard.has_replica(service_.nodes().own_name()); };
  if (!points_at_own_name_ || std::ranges::none_of(cluster.shards, is_here)) return;
  throw Error(ErrorCode::INFINITE_LOOP,
              "The Distributed table {} would stand for itself. Name the table that stores the rows.",
              to_sql(arguments_.table));
}

void DistributedTable::check_definition(const TableDefinition& definition) const {
  if (arguments_.sharding_key) bind_sharding_key(arguments_.sharding_key, definition.stored_columns(), {});
}

}  // namespace varve::shards
