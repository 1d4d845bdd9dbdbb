// ddl/healing/rebuild.h: starts a replica anew that has diverged from its log. See replication/log/lineage.h.
//
// Nothing can tell which of its rows the other replicas have too, so all are set aside, in a detached plain table.
#pragma once

#include "replication/async/task.h"

namespace varve {

class Node;
class Tables;

Task<> rebuild_diverged_replicas(Node& node, Tables& tables);

}  // namespace varve
