// ddl/distributed/worker.h: works through the queue on one node, in order and one entry at a time.
//
// It passes an entry only once the entry's finished/ marker is written, or if the entry does not list this node.
// The node's mirror has the entry's effect before that, so after the loss of its data folder the markers are its place
// in the queue. Use on the loop only.
#pragma once

#include <string>

#include "ddl/distributed/owed.h"
#include "ddl/distributed/runner.h"

namespace varve {

class Healer;

class DdlWorker {
 public:
  DdlWorker(const DdlHost& host, Healer& healer, OwedEntries& owed) : host_(host), healer_(healer), owed_(owed) {}

  Task<> run();  // Never returns.

  // Waits for the entry that is running. No other starts while the permit is held.
  Task<Semaphore::Permit> pause() { return turn_.acquire(); }

 private:
  Task<> follow_once(Event too_long);
  Task<> catch_up(std::vector<std::string> names);
  Task<> perform(const QueuedDdl& queued);

  const DdlHost host_;
  Healer& healer_;
  OwedEntries& owed_;
  Semaphore turn_{1};
  int64_t session_ = 0;
  int64_t queue_zxid_ = 0;
  std::string passed_;  // The name of the last entry that was dealt with in that session and that queue.
};

}  // namespace varve
