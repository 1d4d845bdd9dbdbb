// ddl/distributed/worker.h: works through the queue on one node, in order and one entry at a time.
//
// It passes an entry only once the entry's finished/ marker is written, or if the entry does not list this node.
// Use on the loop only.
#pragma once

#include <string>

#include "ddl/distributed/runner.h"

namespace varve {

class DdlWorker {
 public:
  explicit DdlWorker(const DdlHost& host) : host_(host) {}

  Task<> run();  // Never returns.

 private:
  Task<> follow_once(Event too_long);
  Task<> catch_up(std::vector<std::string> names);
  Task<> perform(const QueuedDdl& queued);

  const DdlHost host_;
  int64_t session_ = 0;
  std::string passed_;  // The name of the last entry that was dealt with in that session.
};

}  // namespace varve
