// replication/replica/fetch.h: gets one part from another replica.
#pragma once

#include "replication/replica/replica.h"

namespace varve {

// Asks the active replicas in the order of rank_sources(), until one gives the whole part. Returns its verified file,
// which is null for a merge that left no row. Throws NO_REPLICA_HAS_PART with each replica's reason.
// Of a part with overlays it fetches one file: the next below pursuit.layers.
Task<DataFilePtr> fetch_part(Replica& replica, const LogPart& part, Pursuit& pursuit);

// The same with all its overlays, whether or not the queue wants it.
Task<DataFilePtr> fetch_whole_part(Replica& replica, LogPart part);

}  // namespace varve
