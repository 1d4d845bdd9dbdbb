// shards/read/serving/answer.h: a shard's side of a read.
#pragma once

#include "query/select.h"
#include "shards/read/wire/protocol.h"

namespace varve::shards {

class PlacementRecord;

// The same for a node's own shard as for a call. The source keeps what it needs of `context`.
SelectResult answer(const Request& request, QueryContext context, PlacementRecord& placement);

// The handler of kReadPath.
void serve_read(IncomingCall& call, StatementHost& host, PlacementRecord& placement);

}  // namespace varve::shards
