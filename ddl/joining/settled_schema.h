// ddl/joining/settled_schema.h: another node's schema, read from its mirror at a moment when that is safe to copy.
//
// At that moment both nodes have run every entry of the DDL queue that lists them, and this node starts no later entry
// until the copy is made. So no entry is both in the copy and run after it, and a DROP cannot come before the copy of
// the table that it drops. Use on the loop only.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "ddl/healing/mirror_items.h"
#include "replication/async/event.h"

namespace varve {

class DdlWorker;
class Node;

struct SettledSchema {
  std::vector<MirrorItem> items;
  Semaphore::Permit worker_pause;
};

// Throws if `source` is not another running node, or if either node takes longer than `patience` over an entry.
Task<SettledSchema> read_settled_schema(Node& node, DdlWorker& worker, std::string source,
                                        std::chrono::milliseconds patience);

}  // namespace varve
