// ddl/distributed/queue.h: the reads and writes of the queue that more than one of its users need. Use on the loop.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ddl/distributed/entry.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

struct QueuedDdl {
  std::string name;
  DdlEntry entry;
  int64_t created_ms = 0;  // When it was first queued.
};

struct HostProgress {
  std::string host;
  bool active = false;
  std::optional<DdlOutcome> outcome;  // Set once it has finished.
  ZnodeStat finished;
};

// The entries' names, oldest first.
Task<std::vector<std::string>> list_ddl_queue(Coordinator& coordinator, Watch watch = {});

// Leaves out the entries that are gone, and logs and leaves out those that cannot be read.
Task<std::vector<QueuedDdl>> read_ddl_entries(Coordinator& coordinator, std::vector<std::string> names);

// In the order of `hosts`.
Task<std::vector<HostProgress>> read_ddl_progress(Coordinator& coordinator, DdlPaths paths,
                                                  std::vector<std::string> hosts);

// Marks all that the node has yet to run as failed there, so that nothing waits for it.
Task<> release_ddl_entries(Coordinator& coordinator, std::string node);

// An entry's name is not known until it exists, so whoever first needs its three children creates them.
// The status is no_node if the entry is gone.
Task<MultiResult> create_ddl_folders(Coordinator& coordinator, const DdlPaths& paths);

}  // namespace varve
