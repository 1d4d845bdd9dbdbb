// ddl/distributed/ledger.h: the entries that this node has run, as its own journal remembers them.
//
// An entry's record is committed together with its effect, so after a crash either both are there or neither is.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "ddl/distributed/entry.h"
#include "storage/catalog/catalog.h"

namespace varve {

struct DdlRecord {
  DdlOutcome outcome;
  int64_t queued_ms = 0;
  std::string replicated_path;  // Of the table that one replica has changed for all, or empty.
};

std::optional<DdlRecord> recorded_run(const Catalog& catalog, const std::string& entry_id);

// The changes that record a run, and forget all but the latest kKeptDdlEntries.
Transaction record_run(const Catalog& catalog, const std::string& entry_id, const DdlRecord& run);

// Whether an entry of that age may have been run and since forgotten.
bool is_beyond_memory(const Catalog& catalog, int64_t queued_ms);

// All the records as the journal has them, by key.
std::map<std::string, std::string> outcome_entries(const Catalog& catalog);

}  // namespace varve
