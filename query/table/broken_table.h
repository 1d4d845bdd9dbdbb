// query/table/broken_table.h: stands in for a table that failed to load, so that its trouble stays with it.
#pragma once

#include "core/error.h"
#include "query/table/table.h"

namespace varve {

struct TableState;

// It can be listed, renamed and dropped. Everything else throws `reason`.
TablePtr make_broken_table(const TableState& state, Error reason);

// The same, for the moment between a table's record and its loading.
TablePtr make_unready_table();

bool is_broken(const Table& table);  // Whether it is one of those two.

// Throws the reason of such a table. It may have no columns, and an error about one of those would mislead.
void require_loaded(Table& table, const QueryContext& context);

}  // namespace varve
