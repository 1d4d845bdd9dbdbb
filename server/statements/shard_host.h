// server/statements/shard_host.h: runs the part of another node's statement that falls to this node's shard.
//
// Thread-safe.
#pragma once

#include "shards/remote_statement.h"

namespace varve {

class Execution;
class LiveConfig;
class ProcessList;
class QueryLog;
class ServerMemory;
class Tables;
class ThreadPool;
struct Process;

class ShardHost final : public shards::StatementHost {
 public:
  ShardHost(const LiveConfig& config, ThreadPool& pool, const ServerMemory& memory, Tables& tables,
            ProcessList& processes, QueryLog& query_log)
      : config_(config), pool_(pool), memory_(memory), tables_(tables), processes_(processes), query_log_(query_log) {}

  void run(const shards::RemoteStatement& statement, IncomingCall& call,
           const std::function<void(QueryContext&)>& work) override;

 private:
  Process new_process(const shards::RemoteStatement& statement, const Settings& settings) const;
  QueryContext new_context(const shards::RemoteStatement& statement, const Settings& settings,
                           Execution& execution) const;

  const LiveConfig& config_;
  ThreadPool& pool_;
  const ServerMemory& memory_;
  Tables& tables_;
  ProcessList& processes_;
  QueryLog& query_log_;
};

}  // namespace varve
