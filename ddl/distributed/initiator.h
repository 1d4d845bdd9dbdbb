// ddl/distributed/initiator.h: puts a statement into the queue, and waits for its hosts.
#pragma once

#include <chrono>
#include <vector>

#include "config/config.h"
#include "ddl/distributed/queue.h"
#include "query/table/context.h"
#include "sql/ast/fwd.h"

namespace varve {

// Checks a statement that has ON CLUSTER, and makes its entry.
DdlEntry make_ddl_entry(const ast::Statement& statement, const Config& config, const QueryContext& context);

// Returns the name that the entry was given. Waits for the coordinator for at most `patience` at a time.
Task<std::string> submit_ddl(Coordinator& coordinator, DdlEntry entry, std::chrono::milliseconds patience);

// Returns when every host has finished, or with what is known after `timeout`. A negative timeout never ends.
Task<std::vector<HostProgress>> await_ddl(Coordinator& coordinator, DdlPaths paths, std::vector<std::string> hosts,
                                          std::chrono::milliseconds timeout);

}  // namespace varve
