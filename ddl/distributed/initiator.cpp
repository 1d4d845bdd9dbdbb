#include "ddl/distributed/initiator.h"

#include <algorithm>

#include "core/text/strings.h"
#include "ddl/create_table.h"
#include "ddl/distributed/decisions.h"
#include "ddl/execute.h"
#include "ddl/qualify.h"
#include "query/access/rights.h"
#include "replication/async/scope.h"
#include "shards/cluster.h"
#include "sql/printer.h"

namespace varve {
namespace {

using std::chrono::milliseconds;

constexpr int kSubmitAttempts = 5;
constexpr std::chrono::hours kLongestWait{1};

// Adds what the client learns from an error that comes after the entry may have been written.
Task<> reconnect_in_doubt(Coordinator& coordinator, milliseconds patience, int attempt) {
  try {
    if (attempt == kSubmitAttempts) throw Error(ErrorCode::KEEPER_EXCEPTION, "The connection keeps breaking.");
    co_await await_session(coordinator, patience);
  } catch (Error& error) {
    error.add_place("The statement may or may not have been queued, and system.distributed_ddl_queue will show which");
    throw;
  }
}

Task<> update_progress(Coordinator& coordinator, const DdlPaths& paths, const std::vector<std::string>& hosts,
                       const Event& changed, std::vector<HostProgress>& progress) {
  auto finished = co_await coordinator.children(paths.finished(), changed);
  while (!finished) {
    const MultiResult folders = co_await create_ddl_folders(coordinator, paths);
    if (folders.status == MultiStatus::no_node) {
      throw Error(ErrorCode::UNFINISHED, "{} was removed from ZooKeeper before its outcome was read. Check each host.",
                  paths.entry());
    }
    finished = co_await coordinator.children(paths.finished(), changed);
  }
  progress = co_await read_ddl_progress(coordinator, paths, hosts);
}

}  // namespace

DdlEntry make_ddl_entry(const ast::Statement& statement, const Config& config, const QueryContext& context) {
  const auto* database = statement.as<ast::CreateDatabase>();
  if (statement.as<ast::AlterDatabase>() ||
      (database && context.tables.engines().find_database_engine(database->engine.name))) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "ON CLUSTER is not implemented for a database that follows a source: the queue would hold its "
                "password. Run the statement on each server, which then follows the source by itself.");
  }
  DdlEntry entry;
  entry.cluster = shards::Cluster::find(statement.cluster, config).name;
  ast::Statement queued = qualify(statement, context);
  queued.format.clear();
  queued.settings.clear();  // The context has them already.
  check_ddl(queued, context.functions);
  if (const auto* create = queued.as<ast::CreateTable>();
      create && inserts_rows(*create) && is_replicated(create->engine)) {
    throw Error(
        ErrorCode::NOT_IMPLEMENTED,
        "CREATE ... ON CLUSTER ... AS SELECT of a replicated table is not implemented: every replica would insert "
        "the rows. Write EMPTY AS SELECT, and then INSERT on one replica.");
  }

  entry.query = to_sql(queued);
  entry.hosts = hosts_of(config.clusters.at(entry.cluster));
  entry.initiator = config.node;
  entry.id = RandomId::generate().text();
  entry.database = context.functions.database;
  entry.user = context.functions.user;
  entry.acting_user = acting_user(context);
  for (const SettingDescription& setting : context.settings.describe()) {
    if (setting.value != setting.default_value) entry.settings.push_back({setting.name, setting.value});
  }
  return entry;
}

Task<std::string> submit_ddl(Coordinator& coordinator, DdlEntry entry, milliseconds patience) {
  const std::string prefix = DdlPaths(kDdlEntryPrefix).entry();
  const ZnodeOp create = ZnodeOp::create(prefix, entry.text(), ZnodeMode::sequential);
  co_await await_session(coordinator, patience);
  for (int attempt = 1;; ++attempt) {
    const MultiResult result = co_await apply_op(coordinator, create);
    if (result.ok()) co_return result.created[0].substr(kDdlQueuePath.size() + 1);
    if (result.status == MultiStatus::no_node) {
      co_await ensure_path(coordinator, std::string(kDdlQueuePath));
    } else {
      // Writing it again is safe: a host that meets the id twice only repeats its answer.
      co_await reconnect_in_doubt(coordinator, patience, attempt);
    }
  }
}

Task<std::vector<HostProgress>> await_ddl(Coordinator& coordinator, DdlPaths paths, std::vector<std::string> hosts,
                                          milliseconds timeout) {
  const Scope* scope = co_await CurrentScope();
  const Clock& clock = scope->runtime().clock;
  const auto started = clock.monotonic();
  std::vector<HostProgress> progress;
  progress.reserve(hosts.size());
  for (const std::string& host : hosts) progress.push_back({.host = host});

  const Event changed;
  while (true) {
    changed.reset();
    milliseconds pause = kLongestWait;
    try {
      co_await update_progress(coordinator, paths, hosts, changed, progress);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::KEEPER_EXCEPTION) throw;
      pause = milliseconds(100);  // There is no watch to wait for.
    }
    if (std::all_of(progress.begin(), progress.end(), [](const HostProgress& host) { return host.outcome; })) break;
    if (timeout >= milliseconds::zero()) {
      pause = std::min(pause, timeout - std::chrono::duration_cast<milliseconds>(clock.monotonic() - started));
      if (pause <= milliseconds::zero()) break;
    }
    co_await changed.wait_for(pause);
  }
  co_return progress;
}

}  // namespace varve
