#include "replication/engine/replicated_table.h"

#include "query/rewrite/partitions.h"
#include "query/rewrite/thin_parts.h"
#include "replication/engine/replica_identity.h"
#include "replication/engine/shared_definition.h"
#include "replication/node/node.h"
#include "replication/replica/healing/healing.h"
#include "replication/replica/membership.h"
#include "replication/replica/replica.h"
#include "replication/replica/statements/statements.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

constexpr auto kCreatePatience = 5s;

Task<std::shared_ptr<Replica>> create_replica(Node& node, MergeTreeBase& storage, const ReplicaAddress& address,
                                              const SharedSchema& schema, Transaction& record) {
  co_await node.require_registration(kCreatePatience);
  const Semaphore::Permit turn = co_await node.membership_turn.acquire();
  const std::string path = TablePaths{address.root}.replica(address.name);
  if (const std::shared_ptr<Replica> namesake = node.find_replica(path)) {
    throw Error(ErrorCode::REPLICA_ALREADY_EXISTS,
                "The replica {} already exists. {} on this server is that replica. Choose another path or name.", path,
                namesake->title());
  }
  const auto check = [&](const SharedSchema& existing) {
    require_same_table(schema.definition, existing.definition, address.root);
  };
  const Enrolment enrolment = co_await enrol(node, address.root, address.name, schema, check);

  store_identity(storage.id(), {enrolment.paths, address.name}, record);
  LogState state{.schema_version = enrolment.schema.version, .definition = enrolment.schema.definition};
  Ledger ledger(storage.id(), std::move(state), enrolment.log_end, record);
  auto replica = std::make_shared<Replica>(node, storage, enrolment.paths, address.name, std::move(ledger));
  node.replicas[path] = replica;
  co_return replica;
}

Task<> start_replica(Replica& replica) { co_return replica.start(); }

// One that only stops with its server leaves its path in the list, so that the others go on waiting for its entries.
Task<> unlist_replica(Replica& replica) {
  const std::string path = replica.paths.replica(replica.name);
  if (replica.catalog.snapshot()->find_table(replica.local_id)) {
    replica.node.replicas[path].reset();
  } else {
    replica.node.replicas.erase(path);
  }
  co_return;
}

}  // namespace

ReplicatedTable::ReplicatedTable(const TableToOpen& table, Node& node)
    : MergeTreeBase(table), node_(node), first_name_{table.database, table.name} {
  if (catalog().snapshot()->find_table(id())) load_replica();
}

void ReplicatedTable::load_replica() {
  const ReplicaIdentity identity = ReplicaIdentity::parse(stored_identity(catalog(), id()));
  replica_ = std::make_shared<Replica>(node_, *this, identity.paths, identity.name, Ledger(id(), catalog()));
}

TableAbilities ReplicatedTable::abilities() const {
  TableAbilities abilities = MergeTreeBase::abilities();
  abilities.deduplicates = true;
  return abilities;
}

std::string ReplicatedTable::replication_path() const { return replica_->paths.root; }

void ReplicatedTable::run(Task<> task, const QueryContext& context) const {
  try {
    replica_->scope.block_on(std::move(task), &context.execution);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::ABORTED) current_state();
    throw;
  }
}

void ReplicatedTable::before_read(QueryContext& context) {
  if (replica_->is_repairing) {
    run(await_repair(*replica_), context);
    context.renew_snapshot();
  }
  const bool saw_whole_table = replica_->whole_since.load() < context.functions.statement_time;
  if (saw_whole_table && !context.settings.select_sequential_consistency) return;
  run(await_readable(*replica_, context.settings), context);
  context.renew_snapshot();
}

std::shared_ptr<void> ReplicatedTable::admit(const QueryContext& context) {
  if (replica_->delays_inserts) run(await_admission(*replica_, context.settings.receive_timeout), context);
  return nullptr;
}

void ReplicatedTable::change(std::function<void(LogDraft&)> draft, const QueryContext& context) {
  Proposal proposal{.draft = std::move(draft)};
  if (const auto* companions = std::any_cast<ZnodeOps>(&context.ddl_coordination)) proposal.companions = *companions;
  run(commit_change(*replica_, std::move(proposal), context.settings), context);
  if (!context.ddl_record.empty()) catalog().commit(context.ddl_record);
}

// The log may have replaced a damaged part already, by a merge that cannot finish. No swap can name that one.
void ReplicatedTable::alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  using Kind = ast::AlterCommand::Kind;
  const bool removes =
      commands.size() == 1 && (commands[0].kind == Kind::drop_partition || commands[0].kind == Kind::detach_partition);
  if (removes && !context.ddl_coordination.has_value()) {
    const std::optional<PartName> part = select_parts(*this, *commands[0].partition, context).part;
    std::optional<bool> is_given_up;
    if (part)
      run(store_result(give_up_damaged_part(*replica_, *part, context.settings.receive_timeout), is_given_up), context);
    if (is_given_up.value_or(false)) return;
  }
  MergeTreeBase::alter(commands, context);
}

void ReplicatedTable::truncate(const QueryContext& context) {
  change([](LogDraft& draft) { draft.add_truncate(); }, context);
}

void ReplicatedTable::optimize(const ast::Optimize& statement, const QueryContext& context) {
  if (removes_rows(statement)) return thin_parts(*this, statement, context);
  const std::optional<std::string> only =
      statement.partition ? partition_id(*statement.partition, context) : std::nullopt;
  if (!merges_allowed()) {
    throw Error(ErrorCode::CANNOT_ASSIGN_OPTIMIZE,
                "The table's merges are stopped. Run SYSTEM START MERGES, then OPTIMIZE again.");
  }
  const auto draft_merges = [&](LogDraft& draft) {
    const int64_t now = ttl_time(node_.runtime.clock.now());
    for (const auto& sources : merges_for_optimize(draft.state(), only, statement.final)) draft.add_merge(sources, now);
  };
  run(await_end_of_hold(*replica_), context);
  change(draft_merges, context);
}

void ReplicatedTable::sync_replica(const QueryContext& context) {
  run(sync_with_log(*replica_, context.settings.receive_timeout), context);
}

void ReplicatedTable::allow_merges(bool allowed) {
  MergeTreeBase::allow_merges(allowed);
  node_.runtime.loop->post([replica = replica_] { replica->announce(); });
}

void ReplicatedTable::allow_ttl_merges(bool allowed) {
  MergeTreeBase::allow_ttl_merges(allowed);
  node_.runtime.loop->post([replica = replica_] { replica->announce(); });
}

void ReplicatedTable::on_create(TableDefinition& definition, Transaction& record, const QueryContext& /*context*/) {
  node_.coordinator();
  const ReplicaAddress address = resolve_replica_address(definition, first_name_, node_.options.macros);
  const SharedSchema schema{definition.version, to_shared_text(definition)};
  replica_ = node_.scope.block_on(create_replica(node_, *this, address, schema, record));
  definition = to_local_definition(replica_->ledger.state().definition, definition);
}

// The coordinator comes first. A crash in between leaves the table here, where it registers again or is dropped again.
void ReplicatedTable::on_drop(Transaction& /*record*/, const QueryContext& /*context*/) {
  replica_->scope.block_on(leave_table(*replica_));
}

void ReplicatedTable::on_failed_drop() { replica_->scope.block_on(stay_in_table(*replica_)); }

void ReplicatedTable::start() { replica_->scope.block_on(start_replica(*replica_)); }

void ReplicatedTable::stop() {
  if (!replica_) return;
  replica_->scope.stop();
  node_.scope.block_on(unlist_replica(*replica_));
}

}  // namespace varve
