// shards/read/cluster_function.h: the table functions cluster() and clusterAllReplicas().
//
// They take a cluster, and then db.table, db and table, or another table function; and last perhaps a sharding key.
#pragma once

#include "query/table/table.h"

namespace varve::shards {

class Service;

enum class ShardsOf { cluster, each_node };

// Asks one of the shards for the columns.
TablePtr call_cluster_function(const ast::Function& call, ShardsOf shards, Service& service,
                               const QueryContext& context);

}  // namespace varve::shards
