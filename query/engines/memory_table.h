// query/engines/memory_table.h: the Memory engine, whose rows last until the server stops.
#pragma once

#include "core/memory/budget.h"
#include "query/table/engine_registry.h"

namespace varve {

// Its rows are charged to `memory`, which may be null.
std::shared_ptr<StoredTable> open_memory_table(const TableToOpen& table, std::shared_ptr<MemoryBudget> memory);

}  // namespace varve
