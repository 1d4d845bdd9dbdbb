// replication/replica/background/merge_facts.h: what a replica knows of a queued merge, for log/decisions.h.
#pragma once

#include "replication/log/decisions.h"

namespace varve {

struct Replica;

MergeFacts merge_facts(const Replica& replica, const PartName& result, const std::vector<LogPart>& sources);

}  // namespace varve
