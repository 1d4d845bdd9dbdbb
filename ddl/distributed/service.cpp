#include "ddl/distributed/service.h"

#include <algorithm>

#include "ddl/distributed/decisions.h"
#include "ddl/distributed/initiator.h"
#include "ddl/distributed/queue_table.h"
#include "ddl/distributed/worker.h"
#include "query/table/chunk_table.h"
#include "query/table/tables.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

// A row for each host, in the order that they finished.
SelectResult make_result(std::vector<HostProgress> hosts, const Config& config) {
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
    const uint16_t port = host.host == config.node ? config.http_port : 0;  // As in system.clusters.
    rows.push_back(
        {host.host, port, host.outcome->status, host.outcome->error, hosts.size() - rows.size() - 1, uint64_t{0}});
  }
  result.rows = make_chunk_source(make_chunks(result.columns, rows));
  return result;
}

}  // namespace

struct DistributedDdl::State {
  const Config& config;
  Coordinator* coordinator;
  Scope scope;
  std::optional<DdlWorker> worker;
};

DistributedDdl::DistributedDdl(const Config& config, Runtime& runtime, Coordinator* coordinator, Tables& tables,
                               const EngineResources& resources)
    : state_(new State{config, coordinator, Scope(runtime), std::nullopt}) {
  if (coordinator) state_->worker.emplace(DdlHost{config, *coordinator, tables, resources});
}

DistributedDdl::~DistributedDdl() { state_->scope.stop(); }

void DistributedDdl::attach_system_tables(Tables& tables) {
  tables.attach_system_table("distributed_ddl_queue", make_ddl_queue_table(state_->coordinator, state_->scope));
}

void DistributedDdl::start() {
  if (state_->worker) state_->scope.runtime().loop->post([this] { state_->scope.spawn(state_->worker->run()); });
}

SelectResult DistributedDdl::run(const ast::Statement& statement, const QueryContext& context) {
  const Config& config = state_->config;
  if (!state_->coordinator) {
    throw Error(ErrorCode::NO_ZOOKEEPER,
                "ON CLUSTER needs ZooKeeper. Add `zookeeper` to the configuration, or leave ON CLUSTER out.");
  }
  Coordinator& coordinator = *state_->coordinator;
  Scope& scope = state_->scope;
  const DdlEntry entry = make_ddl_entry(statement, config, context);
  const DdlPaths paths(
      scope.block_on(submit_ddl(coordinator, entry, config.zookeeper->session_timeout), &context.execution));

  const std::chrono::milliseconds timeout = context.settings.distributed_ddl_task_timeout;
  if (timeout == std::chrono::milliseconds::zero()) return make_result({}, config);
  std::vector<HostProgress> progress;
  try {
    progress = scope.block_on(await_ddl(coordinator, paths, entry.hosts, timeout), &context.execution);
  } catch (Error& error) {
    if (error.code() == ErrorCode::ABORTED)
      error.add_place(fmt::format("Task {} goes on in the background", paths.entry()));
    throw;
  }
  if (const auto failure = overall_failure(paths, progress, timeout)) throw Error(*failure);
  return make_result(std::move(progress), config);
}

}  // namespace varve
