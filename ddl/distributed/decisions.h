// ddl/distributed/decisions.h: the rules of the queue, as pure functions of facts.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "ddl/distributed/queue.h"

namespace varve {

// Each node of the cluster once, in the order of the configuration.
std::vector<std::string> hosts_of(const ClusterConfig& cluster);

// Whether the failure lies with the moment and not with the statement, which is then tried again.
// One that runs a query may always need too much memory or disk, and must not hold up the queue for ever.
bool is_passing_fault(ErrorCode code, bool runs_query);

// Whether an old entry can go: each of its hosts has finished it, or has since been taken out of its cluster.
bool is_removable(const DdlEntry& entry, std::span<const HostProgress> progress, const Config& config);

// What the initiator must answer when it stops waiting. Nothing if every host has succeeded.
std::optional<Error> overall_failure(const DdlPaths& paths, std::span<const HostProgress> progress,
                                     std::chrono::milliseconds timeout);

}  // namespace varve
