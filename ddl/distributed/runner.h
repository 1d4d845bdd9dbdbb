// ddl/distributed/runner.h: makes one entry take effect on this node, exactly once however often it is asked to.
#pragma once

#include "ddl/distributed/queue.h"

namespace varve {

class LiveConfig;
class Node;
class Tables;
struct EngineResources;

// What a node needs to run entries.
struct DdlHost {
  LiveConfig& config;
  Node& node;
  Coordinator& coordinator;
  Tables& tables;
  const EngineResources& resources;
};

// The outcome is final, and durable in the journal. A passing fault is thrown instead, and decides nothing.
Task<DdlOutcome> run_ddl_entry(const DdlHost& host, const QueuedDdl& queued);

}  // namespace varve
