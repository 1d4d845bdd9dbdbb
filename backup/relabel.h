// backup/relabel.h: gives the files of a backup the footers of the table that they are restored into.
//
// After a lost journal the footers alone say whose a file is, and what it has replaced. Those in a backup speak of the
// original table, which may be on this server too.
#pragma once

#include <vector>

#include "storage/catalog/catalog.h"

namespace varve {

class Execution;

namespace backup {

// Replaces each part by a synced copy that looks as if `table` had inserted it, from `first_block` on.
void relabel(std::vector<ActivePart>& parts, TableId table, uint64_t first_block, const Catalog& catalog,
             const Execution& execution);

}  // namespace backup
}  // namespace varve
