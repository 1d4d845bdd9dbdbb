// ddl/distributed/service.h: all that a server needs to know of ON CLUSTER. docs/distributed-ddl.md has the protocol.
//
// Construct it after the Tables, call start() after Replication::start(), and destroy it before the Tables.
//
// Thread-safe. Its methods may block, so none is called on the loop.
#pragma once

#include <memory>

#include "query/select.h"

namespace varve {

class Coordinator;
class Tables;
struct Config;
struct EngineResources;
struct Runtime;

class DistributedDdl {
 public:
  // All of them outlive it. Without a coordinator, run() fails with NO_ZOOKEEPER.
  DistributedDdl(const Config& config, Runtime& runtime, Coordinator* coordinator, Tables& tables,
                 const EngineResources& resources);
  ~DistributedDdl();

  // system.distributed_ddl_queue.
  void attach_system_tables(Tables& tables);

  // Returns at once. This node works through the queue whenever the coordinator can be reached.
  void start();

  // Queues a statement that has ON CLUSTER, waits for its hosts, and gives a row for each. Throws the error of the
  // first host that failed, or TIMEOUT_EXCEEDED while the unfinished ones go on in the background.
  SelectResult run(const ast::Statement& statement, const QueryContext& context);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varve
