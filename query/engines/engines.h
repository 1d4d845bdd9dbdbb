// query/engines/engines.h: the engines that need no coordinator: the MergeTree family, Log, Memory, Null and View.
#pragma once

#include "core/memory/budget.h"
#include "core/run/clock.h"
#include "core/run/thread_pool.h"
#include "query/table/engine_registry.h"

namespace varve {

// `pool` and `clock` must outlive the tables.
struct EngineResources {
  ThreadPool& pool;
  Clock& clock;
  std::shared_ptr<MemoryBudget> memory;  // The server's, to which merges and Memory tables are charged. May be null.
  size_t merge_threads = 2;              // With none, only OPTIMIZE merges.
};

void register_local_engines(EngineRegistry& registry, const EngineResources& resources);

}  // namespace varve
