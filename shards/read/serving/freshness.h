// shards/read/serving/freshness.h: whether a replica is current enough to answer for its shard.
#pragma once

#include "query/table/table.h"
#include "shards/read/wire/protocol.h"

namespace varve::shards {

// Waits briefly for the replica to catch up, and renews the snapshot. Throws ALL_REPLICAS_ARE_STALE if it does not.
// Any table that is not replicated is current, and only then is the result false.
bool require_freshness(const Table& table, Freshness freshness, QueryContext& context);

}  // namespace varve::shards
