// migrate/mysql/schema/statement.h: what a statement in the binlog means to a follower. Pure functions of its text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/types/value.h"
#include "migrate/mysql/schema/table.h"

namespace varve::mysql {

struct LoggedStatement {
  std::string text;      // In UTF-8.
  std::string database;  // The session's current one.
  bool has_backslash_escapes = true;
  bool has_failed = false;               // It was logged because it did some of its work first.
  bool may_use_temporary_table = false;  // One of its session, which hides a real table of the same name.
  bool has_other_dialect = false;        // Its sql_mode gives some types or literals another meaning.
};

struct TableName {
  std::string database;
  std::string table;
};

struct StatementMeaning {
  enum class Kind {
    harmless,  // Changes no table's rows or columns.
    begin,
    commit,
    rollback,
    rollback_to_savepoint,
    xa_start,
    xa_end,
    xa_commit,
    xa_rollback,
    create_if_missing,
    replace,  // CREATE or REPAIR: the tables may now hold anything.
    drop,
    truncate,
    alter,   // Of the first table. Any others trade rows with it.
    rename,  // Each table at an even position takes the name that follows it, one after another.
    drop_database,
    unknown,  // May change any row, as a write that is logged as a statement does.
  };

  Kind kind = Kind::harmless;
  std::vector<TableName> tables;
  std::optional<TableName> new_name;  // Of ALTER TABLE ... RENAME.
  std::string xid;
};

// Never throws: what it cannot read is unknown.
StatementMeaning interpret(const LoggedStatement& statement);

// Whether it runs in that database, or has its name in it.
bool concerns_database(const LoggedStatement& statement, std::string_view database);

struct AlteredTable {
  struct Origin {
    std::optional<size_t> position;  // In the table as it was. Nothing for a new column.
    Value value;                     // What a new column holds in the older rows.
  };

  Table table;
  std::vector<Origin> origins;  // One for each column.
};

// Applies a statement of the kind `alter`. Throws if it may have changed a stored value, a translated type or the key.
AlteredTable alter_table(const Table& table, const LoggedStatement& statement);

}  // namespace varve::mysql
