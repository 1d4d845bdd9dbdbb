// query/repair/stray_parts.h: which of the files that a lost journal left make up which table. Reads only footers.
#pragma once

#include <map>
#include <vector>

#include "query/table/definition/definition.h"
#include "storage/catalog/lost_journal.h"

namespace varve {

struct StrayPart {
  uint64_t block = 0;
  std::vector<Stray> layers;         // Its own file, and then its overlays from old to new.
  std::shared_ptr<const Part> part;  // All of them as one.
};

struct StrayTable {
  std::vector<StrayPart> parts;  // From old to new, and without those that another of them has replaced.
  size_t unplaced_overlays = 0;
};

// `strays` are readable. What the journal remembers of a file counts for more than its footer.
std::map<TableId, StrayTable> assemble_strays(const std::vector<Stray>& strays, const LostJournal& lost);

// Adds the columns and takes the types that the parts got after `definition` was written. Returns whether there were
// any.
bool fit_definition(TableDefinition& definition, const std::vector<StrayPart>& parts);

}  // namespace varve
