// query/rewrite/sorting_key.h: which changes of ORDER BY leave a table's rows in order.
#pragma once

#include "query/table/definition/definition.h"

namespace varve {

// Whether one ALTER changed the sorting key. Throws unless the key lost elements only at its end, and gained only ones
// that read columns which the ALTER added without a default.
bool check_sorting_key_change(const TableDefinition& before, const TableDefinition& after);

}  // namespace varve
