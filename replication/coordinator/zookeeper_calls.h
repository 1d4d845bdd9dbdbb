// replication/coordinator/zookeeper_calls.h: the C client's requests and callbacks, as tasks. For zookeeper.cpp only.
//
// Each task sends its request before it first suspends, and does not touch the handle afterwards.
#pragma once

#define THREADED
#include <zookeeper/zookeeper.h>

#include "replication/coordinator/coordinator.h"

namespace varve {

// What any request can bring back. `code` is the C client's.
struct ZooReply {
  int code = ZOK;
  Znode znode;
  std::vector<std::string> names;  // Children, or for each operation of a multi the path that it created.
  size_t failed_op = 0;
};

enum class ZooRead { data, children, stat, sync };

// With `watch`, the handle's own watcher hears of the next change.
Task<ZooReply> zoo_read(zhandle_t* handle, ZooRead what, std::string path, bool watch);

// Does not wait for the reply. Later requests come after it, so one of them may set the watch again.
void zoo_remove_watch(zhandle_t* handle, ZooWatcherType type, const std::string& path);

// Who may use the znodes that a write creates.
enum class ZooAccess { anyone, creator };

Task<ZooReply> zoo_write(zhandle_t* handle, ZnodeOps ops, ZooAccess access);

// Blocks. Every request that is still out ends with ZCLOSING.
void zoo_close(zhandle_t* handle);

}  // namespace varve
