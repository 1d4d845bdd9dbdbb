// replication/replica/background/joint_step.h: which entries finish next, when one transaction wrote to the logs of
// several tables.
//
// Such entries finish in one record of the journal. A replica that is adopting a state, is being dropped or cannot read
// its log goes alone. But a log that the coordinator has lost is waited for: see orphans.h. A replica that is being
// built from its log keeps no whole one back. It waits for the others, though, since the statement may yet turn out to
// be lost in all of them. Use on the loop only.
#pragma once

#include <memory>
#include <vector>

#include "replication/log/queue.h"

namespace varve {

struct Replica;

// `replica` and those that the siblings of its queue lead to, in an order that is the same for all.
std::vector<std::shared_ptr<Replica>> linked_replicas(Replica& replica);

// A step for each of `replicas`. An entry whose sibling is neither done nor in its own replica's step is kept back.
std::vector<QueueStep> next_joint_steps(const std::vector<std::shared_ptr<Replica>>& replicas);

}  // namespace varve
