// replication/replica/background/background.h: the coroutines that run for as long as a replica does. See replica.h.
#pragma once

#include "replication/async/task.h"

namespace varve {

struct Replica;

Task<> keep_following_log(Replica& replica);
Task<> keep_following_roster(Replica& replica);
Task<> keep_following_hold(Replica& replica);
Task<> keep_obtaining(Replica& replica);
Task<> keep_publishing(Replica& replica);
Task<> keep_planning_merges(Replica& replica);
Task<> keep_reporting(Replica& replica);
Task<> keep_tidying(Replica& replica);

// One round of keep_reporting(), for a statement that must leave the coordinator up to date.
Task<> report_progress(Replica& replica);

}  // namespace varve
