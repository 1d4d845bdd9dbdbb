// replication/engine/replicated_table.h: ReplicatedMergeTree and its kin, as statements see them.
//
// It reads and stages as any MergeTree does. All that commits is handed to its Replica on the loop, while the
// statement's thread waits. Thread-safe.
#pragma once

#include <memory>

#include "query/engines/merge_tree_base.h"
#include "query/table/committer.h"
#include "query/table/tables.h"
#include "replication/async/task.h"

namespace varve {

class LogDraft;
class Node;
struct Replica;
struct ReplicatedRows;

class ReplicatedTable final : public MergeTreeBase, private Committer {
 public:
  ReplicatedTable(const TableToOpen& table, Node& node);

  Replica& replica() const { return *replica_; }

  TableAbilities abilities() const override;
  std::string replication_path() const override;
  void before_read(QueryContext& context) override;
  std::shared_ptr<void> admit(const QueryContext& context) override;
  Committer* committer() override { return this; }

  std::unique_ptr<TableHold> hold(const QueryContext& context) override;
  void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) override;
  void truncate(const QueryContext& context) override;
  void optimize(const ast::Optimize& statement, const QueryContext& context) override;
  void sync_replica(const QueryContext& context) override;
  void allow_merges(bool allowed) override;
  void allow_ttl_merges(bool allowed) override;

  void on_create(TableDefinition& definition, Transaction& record, const QueryContext& context) override;
  void on_drop(Transaction& record, const QueryContext& context) override;
  void on_failed_drop() override;
  void start() override;
  void stop() override;

 private:
  class Hold;

  CommitOutcome commit(StagedInsert insert, const QueryContext& context) override;
  bool takes_sharers() const override;
  ReplicatedRows prepare(const StagedRows& rows, const std::set<std::string>& listings) const;
  void change(std::function<void(LogDraft&)> draft, const QueryContext& context);
  void load_replica();

  // Runs `task` in the replica's scope. If the table is dropped meanwhile, that is the error.
  void run(Task<> task, const QueryContext& context) const;

  Node& node_;
  const QualifiedName first_name_;
  std::shared_ptr<Replica> replica_;  // Set before any statement can find the table.
};

}  // namespace varve
