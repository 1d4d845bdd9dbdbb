// system.followed_tables.
#include "migrate/follow/database.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"

namespace varve {

void attach_followed_tables(Tables& tables) {
  using Row = const follow::TableStatus&;
  const TablePtr table = RowTable<follow::TableStatus>::make(
      "SystemFollowedTables", "How far each table of a MaterializedMySQL database is.",
      [](const QueryContext& context) { return follow::list_tables(*context.snapshot); },
      {
          {"database", "String", [](Row row) -> Value { return row.database; }},
          {"table", "String", [](Row row) -> Value { return row.table; }},
          {"state", "String", [](Row row) -> Value { return row.state; }},
          {"position", "String", [](Row row) -> Value { return row.position; }},
          {"lag_seconds", "Nullable(Int64)",
           [](Row row) { return row.lag_seconds ? Value(*row.lag_seconds) : Value(); }},
          {"copied_rows", "UInt64", [](Row row) -> Value { return row.copied_rows; }},
          {"last_error", "String", [](Row row) -> Value { return row.last_error; }},
      });
  tables.attach_system_table("followed_tables", table);
}

}  // namespace varve
