// ddl/distributed/trimmer.h: keeps the queue bounded. Any number of nodes may trim it at once.
#pragma once

#include "config/live_config.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

// Removes what it may of the entries before the last kKeptDdlEntries, whenever `too_long` is set. Never returns.
Task<> keep_ddl_queue_trimmed(Coordinator& coordinator, const LiveConfig& config, Event too_long);

}  // namespace varve
