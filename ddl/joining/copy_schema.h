// ddl/joining/copy_schema.h: SYSTEM COPY SCHEMA, which gives a new node another's databases, tables and views.
//
// A definition is taken as it is stored. It still has its {shard} and {replica}, so a replicated table joins the
// replicas that this node's macros name, and it keeps its column ids, its time zone and the views that it lists.
//
// Each table is one commit. Nothing that exists is changed, so a statement that was cut off is completed by repeating
// it.
#pragma once

#include <vector>

#include "ddl/healing/mirror_items.h"
#include "query/select.h"

namespace varve {

// Creates those of another node's `items` that are missing here, and gives a row for each database and table. Blocks.
SelectResult create_missing_schema(const std::vector<MirrorItem>& items, const QueryContext& context);

}  // namespace varve
