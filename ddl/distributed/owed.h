// ddl/distributed/owed.h: the entries that this node has run and another host has not.
//
// The journal keeps each until all its hosts have finished it. If the coordinator loses it before, it is queued again
// under the same id, so a host that was away still runs it and the others only repeat their answers.
//
// Use on the loop only.
#pragma once

#include "ddl/distributed/queue.h"

namespace varve {

class Catalog;

class OwedEntries {
 public:
  OwedEntries(Coordinator& coordinator, Catalog& catalog) : coordinator_(coordinator), catalog_(catalog) {}

  // Durable with the next commit.
  Task<> add(const QueuedDdl& queued);

  Task<> queue_lost_again();

  Task<> keep_forgetting_finished();  // Never returns.

 private:
  Task<> forget_finished();

  Coordinator& coordinator_;
  Catalog& catalog_;
  Semaphore turn_{1};
  Event added_;
};

}  // namespace varve
