// replication/engine/system_tables.h: the system tables that show replication.
#pragma once

#include "query/table/context.h"

namespace varve {

class Node;

TablePtr make_replicas_table(Node& node);
TablePtr make_replication_queue_table(Node& node);
TablePtr make_zookeeper_table(Node& node);

}  // namespace varve
