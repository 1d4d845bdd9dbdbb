// migrate/follow/definitions.h: a followed table's definition, from its schema on the source. Pure functions.
#pragma once

#include "migrate/follow/state.h"

namespace varve::follow {

// A table with a new id and no rows. Throws NOT_IMPLEMENTED if it cannot be followed.
FollowedTable make_table(mysql::Table schema);

// The same rows after an ALTER TABLE. Throws if they may not be the same.
FollowedTable alter_table(FollowedTable table, const mysql::LoggedStatement& statement);

// Takes over the table `id`, which holds the rows at `position`. Throws unless it is defined as make_table() would.
FollowedTable adopt_table(mysql::Table schema, TableId id, TableDefinition loaded, mysql::Position position);

}  // namespace varve::follow
