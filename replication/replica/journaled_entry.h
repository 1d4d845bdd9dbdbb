// replication/replica/journaled_entry.h: looks up a log entry among those that a Ledger has written to the journal.
#pragma once

#include <optional>

#include "replication/log/entry.h"
#include "storage/catalog/random_id.h"

namespace varve {

class Catalog;

// Nothing if it is not written yet, or if a checkpoint has taken its place.
std::optional<LogEntry> find_journaled_entry(const Catalog& catalog, TableId table, uint64_t index);

}  // namespace varve
