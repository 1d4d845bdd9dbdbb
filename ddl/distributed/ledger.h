// ddl/distributed/ledger.h: the entries that this node has run, as its own journal remembers them.
//
// An entry's record is committed together with its effect, so after a crash either both are there or neither is.
#pragma once

#include <optional>
#include <string>

#include "ddl/distributed/entry.h"
#include "storage/catalog/catalog.h"

namespace varve {

std::optional<DdlOutcome> recorded_outcome(const Catalog& catalog, const std::string& entry_id);

// The changes that record an outcome, and forget all but the latest kKeptDdlEntries.
Transaction outcome_record(const Catalog& catalog, const std::string& entry_id, const DdlOutcome& outcome);

}  // namespace varve
