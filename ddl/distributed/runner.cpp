#include "ddl/distributed/runner.h"

#include <algorithm>

#include "config/live_config.h"
#include "core/log.h"
#include "ddl/create_table.h"
#include "ddl/distributed/decisions.h"
#include "ddl/distributed/ledger.h"
#include "ddl/execute.h"
#include "ddl/node_statements.h"
#include "ddl/views/create_view.h"
#include "query/access/authorize.h"
#include "query/access/rights.h"
#include "query/engines/engines.h"
#include "query/insert/identity.h"
#include "query/table/tables.h"
#include "replication/async/scope.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"

namespace varve {
namespace {

// An entry that was not written by an initiator may have no id.
std::string ddl_identity(const QueuedDdl& queued) {
  return queued.entry.id.empty() ? fmt::format("{}@{}", queued.name, queued.created_ms) : queued.entry.id;
}

bool computes_rows(const ast::AlterCommand& command) {
  using enum ast::AlterCommand::Kind;
  return command.kind == update || command.kind == delete_ || command.kind == modify_column ||
         command.kind == materialize_column;
}

// Whether the memory and the disk that the statement needs depend on rows.
bool runs_query(const ast::Statement& statement) {
  if (const auto* create = statement.as<ast::CreateTable>()) return inserts_rows(*create) || create->populate;
  if (const auto* alter = statement.as<ast::Alter>()) return std::ranges::any_of(alter->commands, computes_rows);
  return statement.as<ast::Optimize>() != nullptr;
}

// One attempt at an entry. Its coroutines run on the loop, and hop to a worker for all that may block.
class Attempt {
 public:
  Attempt(const DdlHost& host, const QueuedDdl& queued)
      : host_(host),
        queued_(queued),
        execution_(host.resources.pool, host.resources.pool.size()),
        memory_(host.resources.memory) {}

  void cancel() { execution_.cancel(); }
  DdlRecord record_of(DdlOutcome outcome) const { return {std::move(outcome), queued_.created_ms, replicated_path_}; }

  Task<DdlOutcome> run() {
    DdlOutcome outcome = co_await outcome_of([&] { prepare(); });
    if (!outcome.ok()) co_return outcome;
    if (replicated_path_.empty())
      co_return co_await outcome_of([&] { run_ddl_on(host_.node, host_.config, statement_, *context_); });
    if (view_) co_return co_await create_shared_view();

    outcome = co_await change_once_for_all_replicas([&] { run_ddl(statement_, *context_); });
    if (!outcome.ok()) co_return outcome;
    co_return co_await outcome_of([&] { await_change(); }, Stage::following);
  }

 private:
  // Once the replicas have agreed on a change, a host that is slow to show it has not failed.
  enum class Stage { deciding, following };

  template <typename Work>
  Task<DdlOutcome> outcome_of(Work work, Stage stage = Stage::deciding) {
    try {
      co_await on_worker([&] {
        const BudgetScope budget(memory_);
        work();
      });
    } catch (...) {
      const Error error = current_error();
      if (is_passing_fault(error.code(), runs_query(statement_))) throw;
      const bool is_behind =
          error.code() == ErrorCode::TIMEOUT_EXCEEDED || error.code() == ErrorCode::NO_REPLICA_HAS_PART;
      if (is_behind && stage == Stage::following) throw;
      co_return DdlOutcome::of(error);
    }
    co_return DdlOutcome();
  }

  void prepare() {
    const DdlEntry& entry = queued_.entry;
    if (entry.version != DdlEntry::kVersion) {
      throw Error(ErrorCode::NOT_IMPLEMENTED,
                  "The entry has version {}, but this node reads only version {}. Upgrade it.", entry.version,
                  DdlEntry::kVersion);
    }
    if (is_beyond_memory(host_.tables.catalog(), queued_.created_ms)) {
      throw Error(
          ErrorCode::UNFINISHED,
          "The entry is older than the last {} that this node has run, so it may have run before ZooKeeper lost "
          "data. It is not run again.",
          kKeptDdlEntries);
    }
    statement_ = parse_statement(entry.query);
    if (!is_ddl(statement_)) throw Error(ErrorCode::INCORRECT_QUERY, "The entry's query is not a statement of DDL.");

    Settings settings;
    for (const ast::Setting& setting : entry.settings) settings.set(setting.name, setting.value);
    settings.alter_sync = 1;  // Each host waits for itself, so one that is down holds up no other's queue.
    if (runs_query(statement_))
      memory_ = std::make_shared<MemoryBudget>("max_memory_usage", settings.max_memory_usage, memory_);
    const std::chrono::system_clock::time_point queued_at{std::chrono::milliseconds(queued_.created_ms)};
    context_.emplace(host_.tables, execution_, settings,
                     FunctionContext{.database = entry.database,
                                     .user = entry.user,
                                     .host_name = host_name(),
                                     .query_id = entry.id,
                                     .statement_time = queued_at,
                                     .macros = host_.config.current()->macros});
    context_->rights = rights_of(entry.acting_user, *host_.config.current());
    authorize(statement_, *context_);

    table_ = table_changed_by(statement_, *context_);
    if (table_) replicated_path_ = table_->replication_path();
    if (const auto* create = statement_.as<ast::CreateTable>()) {
      replicated_path_ = SharedView::source_path(*create, *context_);
      view_.emplace(*create, identity_of_text(ddl_identity(queued_)), *context_);
    }
    context_->ddl_record = record_run(host_.tables.catalog(), ddl_identity(queued_), record_of({}));
  }

  std::string decision_path() const { return DdlPaths(queued_.name).shard(replicated_path_); }

  Task<DdlOutcome> create_shared_view() {
    Scope* scope = co_await CurrentScope();
    const std::function<bool()> is_decided = [&] { return scope->block_on(has_decision()); };
    const DdlOutcome decided = co_await change_once_for_all_replicas([&] { view_->list_and_populate(is_decided); });
    if (decided.ok()) co_return co_await outcome_of([&] { view_->create(); }, Stage::following);
    co_await outcome_of([&] { view_->abandon(); });
    co_return decided;
  }

  Task<bool> has_decision() const {
    co_await host_.coordinator.sync();
    const std::optional<Znode> decided = co_await host_.coordinator.get(decision_path());
    co_return decided.has_value();
  }

  // The replicas race. The winner's log entry and the shard's znode are one transaction, so there is only one winner.
  template <typename Work>
  Task<DdlOutcome> change_once_for_all_replicas(Work change) {
    const std::string path = decision_path();
    auto decided = co_await host_.coordinator.get(path);
    if (decided) co_return DdlOutcome::parse(decided->data);

    context_->ddl_coordination = ZnodeOps{ZnodeOp::create(path, DdlOutcome().text())};
    std::exception_ptr fault;
    DdlOutcome own;
    try {
      own = co_await outcome_of(change);
      if (own.ok() && !view_) co_return own;  // A view without rows has written no znode.
    } catch (const Error&) {
      fault = std::current_exception();
    }

    // A failure here may only mean that another replica has won, so the znode has the last word.
    if (!fault) co_await apply_op(host_.coordinator, ZnodeOp::create(path, own.text()));
    decided = co_await host_.coordinator.get(path);
    if (decided) co_return DdlOutcome::parse(decided->data);
    if (fault) std::rethrow_exception(fault);
    throw Error(ErrorCode::KEEPER_EXCEPTION, "Cannot write {}.", path);
  }

  // A host reports success only once a query there would see the change.
  void await_change() {
    if (recorded_run(host_.tables.catalog(), ddl_identity(queued_))) return;
    if (statement_.as<ast::Optimize>()) return table_->sync_replica(*context_);
    context_->settings.select_sequential_consistency = true;
    table_->before_read(*context_);
  }

  const DdlHost& host_;
  const QueuedDdl& queued_;
  Execution execution_;
  std::shared_ptr<MemoryBudget> memory_;
  ast::Statement statement_;
  std::optional<QueryContext> context_;
  TablePtr table_;
  std::optional<SharedView> view_;
  std::string replicated_path_;  // Set if the statement changes a replicated table.
};

// Cancels the attempt's statement when the server stops.
class CancelWithScope {
 public:
  CancelWithScope(Scope& scope, Attempt& attempt)
      : scope_(scope), registration_(scope.on_cancel([&attempt] { attempt.cancel(); })) {}
  ~CancelWithScope() { scope_.forget(registration_); }
  CancelWithScope(const CancelWithScope&) = delete;
  CancelWithScope& operator=(const CancelWithScope&) = delete;

 private:
  Scope& scope_;
  uint64_t registration_;
};

// A statement that failed or changed nothing has not committed its record. One that did commit it has taken effect,
// whatever went wrong afterwards.
DdlOutcome settle(Catalog& catalog, const std::string& identity, const DdlRecord& run) {
  if (const auto recorded = recorded_run(catalog, identity)) return recorded->outcome;
  catalog.commit(record_run(catalog, identity, run));
  return run.outcome;
}

// The coordinator may have lost the shard's znode too, and a replica that was away would then make the change again.
Task<> repeat_decision(Coordinator& coordinator, const QueuedDdl& queued, const DdlRecord& run) {
  if (run.replicated_path.empty()) co_return;
  const std::string path = DdlPaths(queued.name).shard(run.replicated_path);
  const MultiResult result = co_await apply_op(coordinator, ZnodeOp::create(path, run.outcome.text()));
  if (result.status == MultiStatus::unknown) throw Error(ErrorCode::KEEPER_EXCEPTION, "Cannot write {}.", path);
}

}  // namespace

Task<DdlOutcome> run_ddl_entry(const DdlHost& host, const QueuedDdl& queued) {
  Catalog& catalog = host.tables.catalog();
  const std::string identity = ddl_identity(queued);
  if (const auto recorded = recorded_run(catalog, identity)) {
    co_await repeat_decision(host.coordinator, queued, *recorded);
    co_return recorded->outcome;
  }

  Scope* scope = co_await CurrentScope();
  Attempt attempt(host, queued);
  const CancelWithScope cancellation(*scope, attempt);
  const DdlOutcome attempted = co_await attempt.run();
  DdlOutcome outcome = co_await on_worker([&] { return settle(catalog, identity, attempt.record_of(attempted)); });
  if (outcome.ok()) {
    log::info("Ran {} from {}.", queued.name, queued.entry.initiator);
  } else {
    log::warning("{} from {} failed: {}", queued.name, queued.entry.initiator, outcome.error);
  }
  co_return outcome;
}

}  // namespace varve
