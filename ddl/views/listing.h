// ddl/views/listing.h: changes which materialized views a replicated table lists. Each change is an ALTER in its log.
#pragma once

#include "query/table/table.h"

namespace varve {

class TableHold;

// Whether an earlier statement has listed a view of the same name. So a new replica is given the view of the others.
bool has_namesake(const TableDefinition& source, const ListedView& view);

// `key` is a listing or a name.
bool lists_view(const TableDefinition& source, const std::string& key);

// These do nothing if it is so already.
void list_view(TableHold& source, const ListedView& view);
void unlist_view(Table& source, const std::string& key, const QueryContext& context);

}  // namespace varve
