// shards/distributed_table.h: the engine Distributed. It stores nothing, and stands for a table on each shard.
//
// Thread-safe.
#pragma once

#include "query/insert/forwarder.h"
#include "query/table/engine_registry.h"
#include "query/table/sharded_table.h"
#include "shards/engine_arguments.h"

namespace varve::shards {

class Service;

class DistributedTable final : public StoredTable, public ShardedTable, public InsertForwarder {
 public:
  DistributedTable(const TableToOpen& table, Service& service);  // Needs neither the cluster nor its tables.

  const EngineArguments& arguments() const { return arguments_; }
  std::string name(const QueryContext& context) const;  // With its database, for RemoteStatement::through().

  std::shared_ptr<const ShardedSource> open(const ShardedClauses& clauses, const QueryContext& context) const override;
  TableAbilities abilities() const override { return {.final = true}; }
  InsertResult forward(const ForwardedInsert& insert, const QueryContext& context) const override;
  void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) override;
  void truncate(const QueryContext& context) override;
  void optimize(const ast::Optimize& statement, const QueryContext& context) override;
  void on_create(TableDefinition& definition, Transaction& record, const QueryContext& context) override;

 private:
  void check_definition(const TableDefinition& definition) const override;
  [[noreturn]] void refer_to_shards(const QueryContext& context) const;

  Service& service_;
  const EngineArguments arguments_;  // No ALTER changes them.
  const bool points_at_own_name_;
};

}  // namespace varve::shards
