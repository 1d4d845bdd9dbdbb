#include "server/statements/shard_host.h"

#include <boost/scope_exit.hpp>

#include "config/live_config.h"
#include "core/log_context.h"
#include "query/access/rights.h"
#include "query/files/secrets.h"
#include "query/table/context.h"
#include "replication/peers/peer_network.h"
#include "server/memory.h"
#include "server/statements/process_list.h"
#include "server/watch/statement_recorder.h"
#include "storage/catalog/random_id.h"

namespace varve {
namespace {

// One statement may call a node several times at once, so its own id is only the start.
std::string id_of_part(const std::string& initial_query_id) {
  constexpr size_t kSuffixDigits = 12;
  return fmt::format("{}:{}", initial_query_id, RandomId::generate().text().substr(0, kSuffixDigits));
}

void work_while_wanted(const std::function<void(QueryContext&)>& work, QueryContext& context, IncomingCall& call) {
  std::atomic<bool> is_abandoned = false;
  call.watch([&] {
    is_abandoned = true;
    context.execution.cancel();
  });
  BOOST_SCOPE_EXIT_ALL(&call) { call.watch(nullptr); };
  try {
    work(context);
  } catch (const Error&) {
    // Only at a shutdown is the caller still there to hear it. Unlike KILL QUERY, that lets it try another replica.
    if (is_abandoned)
      throw Error(ErrorCode::ABORTED, "The node that took the statement has hung up, or this one is stopping.");
    throw;
  }
}

}  // namespace

void ShardHost::run(const shards::RemoteStatement& statement, IncomingCall& call,
                    const std::function<void(QueryContext&)>& work) {
  Settings settings;
  statement.apply_settings(settings);
  const std::shared_ptr<const Process> process = processes_.add(new_process(statement, settings));
  const log::QueryScope log_scope(process->query_id);
  const BudgetScope budget_scope(process->memory);
  QueryContext context = new_context(statement, settings, *process->execution);
  if (statement.only_asks) return work_while_wanted(work, context, call);

  StatementRecorder recorder(query_log_, {.query_id = process->query_id, .user = statement.user});
  recorder.on_text(process->sql, statement.database, settings);
  recorder.on_shard_part(statement.initial_query_id, statement.writes);
  recorder.on_admitted(*process, settings);
  recorder.on_started();
  try {
    work_while_wanted(work, context, call);
  } catch (...) {
    recorder.fail(current_error());
    throw;
  }
  recorder.finish(0, 0);
}

Process ShardHost::new_process(const shards::RemoteStatement& statement, const Settings& settings) const {
  const size_t workers = settings.max_threads == 0 ? pool_.size() : settings.max_threads;
  const auto& shared_memory = statement.writes ? memory_.whole() : memory_.for_queries();
  return {.query_id = id_of_part(statement.initial_query_id),
          .user = statement.user,
          .database = statement.database,
          .sql = hide_secrets(statement.sql),
          .execution = std::make_shared<Execution>(pool_, workers, settings.max_execution_time),
          .memory = std::make_shared<MemoryBudget>("max_memory_usage", settings.max_memory_usage, shared_memory)};
}

QueryContext ShardHost::new_context(const shards::RemoteStatement& statement, const Settings& settings,
                                    Execution& execution) const {
  const std::shared_ptr<const Config> config = config_.current();
  QueryContext context(tables_, execution, settings,
                       {.database = statement.database,
                        .user = statement.user,
                        .host_name = config->node,
                        .query_id = statement.initial_query_id,
                        .macros = config->macros});
  context.rights = rights_of(statement.acting_user, *config);
  context.distributed_route = statement.route;
  return context;
}

}  // namespace varve
