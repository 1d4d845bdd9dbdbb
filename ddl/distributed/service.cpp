#include "ddl/distributed/service.h"

#include <algorithm>

#include "config/live_config.h"
#include "ddl/create_table.h"
#include "ddl/distributed/decisions.h"
#include "ddl/distributed/initiator.h"
#include "ddl/distributed/queue_table.h"
#include "ddl/distributed/worker.h"
#include "ddl/healing/healer.h"
#include "ddl/joining/copy_schema.h"
#include "ddl/joining/settled_schema.h"
#include "ddl/node_statements.h"
#include "ddl/views/pending_view.h"
#include "query/table/chunk_table.h"
#include "query/table/tables.h"
#include "replication/node/directory.h"
#include "replication/node/node.h"
#include "sql/ast/statement.h"

namespace varve {
namespace {

constexpr std::chrono::seconds kMirrorPatience{2};

// A row for each host, in the order that they finished.
SelectResult make_result(std::vector<HostProgress> hosts, const NodeDirectory& directory) {
  std::sort(hosts.begin(), hosts.end(), [](const HostProgress& left, const HostProgress& right) {
    return left.finished.created_zxid < right.finished.created_zxid;
  });
  SelectResult result;
  result.columns = {{"host", TypeId::string},
                    {"port", TypeId::uint16},
                    {"status", TypeId::int64},
                    {"error", TypeId::string},
                    {"num_hosts_remaining", TypeId::uint64},
                    {"num_hosts_active", TypeId::uint64}};
  std::vector<std::vector<Value>> rows;
  for (const HostProgress& host : hosts) {
    const uint16_t port = directory.contains(host.host) ? directory.at(host.host).http_port : 0;
    rows.push_back(
        {host.host, port, host.outcome->status, host.outcome->error, hosts.size() - rows.size() - 1, uint64_t{0}});
  }
  result.rows = make_chunk_source(make_chunks(result.columns, rows));
  return result;
}

}  // namespace

struct DistributedDdl::State {
  // What needs a coordinator.
  struct Shared {
    Shared(LiveConfig& config, Node& node, Tables& tables)
        : healer(node, tables),
          owed(node.coordinator(), tables.catalog()),
          worker({config, node, node.coordinator(), tables, node.resources}, healer, owed) {}

    Healer healer;
    OwedEntries owed;
    DdlWorker worker;
  };

  // So that a statement neither runs on a catalog that is about to be restored, nor is lost with the folder, nor
  // finds its path taken by the replica of an earlier try.
  enum class Moment { before, after };
  Task<> await_mirror(Moment moment) {
    if (node.coordinator().session() == 0) co_return;
    if (moment == Moment::before && shared->healer.has_recovered() && !has_discarded_replicas()) co_return;
    co_await shared->healer.try_await_round(kMirrorPatience);
  }

  bool has_discarded_replicas() const { return !discarded_replicas(*tables.snapshot()).empty(); }

  // What was queued earlier and lost goes first.
  Task<std::string> submit(const DdlEntry& entry) {
    const std::chrono::milliseconds patience = config.current()->zookeeper->session_timeout;
    co_await await_session(node.coordinator(), patience);
    co_await shared->owed.queue_lost_again();
    co_return co_await submit_ddl(node.coordinator(), entry, patience);
  }

  Task<SelectResult> copy_schema(const std::string& source, const QueryContext& context) {
    co_await node.require_registration(config.current()->zookeeper->session_timeout);
    co_await await_mirror(Moment::before);
    const SettledSchema schema =
        co_await read_settled_schema(node, shared->worker, source, context.settings.distributed_ddl_task_timeout);
    SelectResult result = co_await on_worker([&] { return create_missing_schema(schema.items, context); });
    co_await await_mirror(Moment::after);
    co_return result;
  }

  LiveConfig& config;
  Node& node;
  Tables& tables;
  Scope scope;
  std::optional<Shared> shared;
};

DistributedDdl::DistributedDdl(LiveConfig& config, Node& node, Tables& tables)
    : state_(new State{config, node, tables, Scope(node.runtime), std::nullopt}) {
  if (node.has_coordinator()) state_->shared.emplace(config, node, tables);
}

DistributedDdl::~DistributedDdl() { state_->scope.stop(); }

void DistributedDdl::attach_system_tables(Tables& tables) {
  Coordinator* coordinator = state_->shared ? &state_->node.coordinator() : nullptr;
  tables.attach_system_table("distributed_ddl_queue", make_ddl_queue_table(coordinator, state_->scope));
}

void DistributedDdl::start() {
  if (!state_->shared) return;
  const Catalog& catalog = state_->tables.catalog();
  const bool may_lack_tables = !CatalogMirror::was_ever_written(catalog) || has_unsettled_views(catalog);
  state_->node.runtime.loop->post([this] {
    state_->scope.spawn(state_->shared->healer.run());
    state_->scope.spawn(state_->shared->worker.run());
  });
  if (may_lack_tables || state_->has_discarded_replicas())
    state_->scope.block_on(state_->shared->healer.try_await_round(kMirrorPatience));
}

void DistributedDdl::run_here(const ast::Statement& statement, QueryContext& context) {
  if (!state_->shared || statement.as<ast::Optimize>())
    return run_ddl_on(state_->node, state_->config, statement, context);
  state_->scope.block_on(state_->await_mirror(State::Moment::before));
  context.renew_snapshot();
  std::exception_ptr failure;
  try {
    run_ddl_on(state_->node, state_->config, statement, context);
  } catch (...) {
    failure = std::current_exception();  // It may have left a table for the healer to drop.
  }
  if (!statement.as<ast::System>()) state_->scope.block_on(state_->await_mirror(State::Moment::after));
  if (failure) std::rethrow_exception(failure);
}

SelectResult DistributedDdl::copy_schema(const std::string& source, const QueryContext& context) {
  if (!state_->shared) {
    throw Error(ErrorCode::NO_ZOOKEEPER, "SYSTEM COPY SCHEMA needs ZooKeeper. Add `zookeeper` to the configuration.");
  }
  return state_->scope.block_on(state_->copy_schema(source, context), &context.execution);
}

void DistributedDdl::await_mirror() {
  if (state_->shared) state_->scope.block_on(state_->await_mirror(State::Moment::after));
}

SelectResult DistributedDdl::run(const ast::Statement& statement, const QueryContext& context) {
  if (!state_->shared) {
    throw Error(ErrorCode::NO_ZOOKEEPER,
                "ON CLUSTER needs ZooKeeper. Add `zookeeper` to the configuration, or leave ON CLUSTER out.");
  }
  Coordinator& coordinator = state_->node.coordinator();
  Scope& scope = state_->scope;
  const DdlEntry entry = make_ddl_entry(statement, *state_->config.current(), context);
  const DdlPaths paths(scope.block_on(state_->submit(entry), &context.execution));

  const std::chrono::milliseconds timeout = context.settings.distributed_ddl_task_timeout;
  if (timeout == std::chrono::milliseconds::zero()) return make_result({}, {});
  std::vector<HostProgress> progress;
  try {
    progress = scope.block_on(await_ddl(coordinator, paths, entry.hosts, timeout), &context.execution);
  } catch (Error& error) {
    if (error.code() == ErrorCode::ABORTED)
      error.add_place(fmt::format("Task {} goes on in the background", paths.entry()));
    throw;
  }
  if (const auto failure = overall_failure(paths, progress, timeout)) throw Error(*failure);
  return make_result(std::move(progress), scope.block_on(state_->node.known_nodes()));
}

}  // namespace varve
