// query/rewrite/materialize.h: the commands that bring stored parts in line with the table's TTL and indexes.
#pragma once

#include <span>

#include "query/engines/merge_tree_base.h"
#include "query/rewrite/hold.h"

namespace varve {

// MODIFY TTL, MATERIALIZE TTL, MATERIALIZE INDEX or CLEAR INDEX; or a MODIFY COLUMN that sets a TTL.
bool is_materializing(const ast::AlterCommand& command);

// Adds the effect of those among `commands` to `swap`, on top of the parts and the definition that it already has.
// Only the parts that they change are written again.
void materialize(const MergeTreeBase& table, TableHold& hold, std::span<const ast::AlterCommand> commands,
                 PartSwap& swap, const QueryContext& context);

}  // namespace varve
