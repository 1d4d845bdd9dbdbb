// ddl/distributed/queue_table.h: system.distributed_ddl_queue, with a row for each host of each entry.
#pragma once

#include "query/table/context.h"

namespace varve {

class Coordinator;
class Scope;

// It reads the coordinator within `scope`, and has no rows without one.
TablePtr make_ddl_queue_table(Coordinator* coordinator, Scope& scope);

}  // namespace varve
