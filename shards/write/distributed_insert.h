// shards/write/distributed_insert.h: an INSERT into a Distributed table, on the node that got it.
//
// The rows are completed and checked under the Distributed table's definition, and streamed to their shards. It returns
// once every shard has committed its share. See docs/sharding.md for what a failure leaves.
#pragma once

#include "query/insert/forwarder.h"

namespace varve::shards {

class DistributedTable;
class Service;

InsertResult insert_into_shards(const DistributedTable& table, const ForwardedInsert& insert, Service& service,
                                const QueryContext& context);

}  // namespace varve::shards
