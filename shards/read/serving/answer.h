// shards/read/serving/answer.h: a shard's side of a read.
#pragma once

#include "query/select.h"
#include "shards/move/move_watch.h"
#include "shards/read/wire/protocol.h"

namespace varve::shards {

class Service;

struct Answer {
  SelectResult result;
  LastMove last_move;  // Of all the tables that it reads.
};

// The same for a node's own shard as for a call. The source keeps what it needs of `context`.
Answer answer(const Request& request, QueryContext context, Service& service);

// The handler of kReadPath.
void serve_read(IncomingCall& call, StatementHost& host, Service& service);

}  // namespace varve::shards
