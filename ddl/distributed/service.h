// ddl/distributed/service.h: all that a server needs to know of ON CLUSTER, and of the mirror of its catalog.
// docs/distributed-ddl.md has the protocol.
//
// Construct it after the Tables, call start() after Replication::start(), and destroy it before the Tables.
//
// Thread-safe. Its methods may block, so none is called on the loop.
#pragma once

#include <memory>

#include "query/select.h"

namespace varve {

class LiveConfig;
class Node;
class Tables;

class DistributedDdl {
 public:
  // All of them outlive it. Without a coordinator, run() fails with NO_ZOOKEEPER.
  DistributedDdl(LiveConfig& config, Node& node, Tables& tables);
  ~DistributedDdl();

  // system.distributed_ddl_queue.
  void attach_system_tables(Tables& tables);

  // This node works through the queue whenever the coordinator can be reached. With a data folder that may have been
  // erased, it waits briefly for the tables to come back.
  void start();

  // Queues a statement that has ON CLUSTER, waits for its hosts, and gives a row for each. Throws the error of the
  // first host that failed, or TIMEOUT_EXCEEDED while the unfinished ones go on in the background.
  SelectResult run(const ast::Statement& statement, const QueryContext& context);

  // Runs one without ON CLUSTER. While the coordinator is up, the mirror has its effect when it returns.
  void run_here(const ast::Statement& statement, QueryContext& context);

  // SYSTEM COPY SCHEMA FROM `source`.
  SelectResult copy_schema(const std::string& source, const QueryContext& context);

  // For a statement that creates tables in another way, before it starts and after it ends.
  void await_mirror();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varve
