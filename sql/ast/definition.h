// sql/ast/definition.h: the statements that define and change databases, tables and views.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/ast/select.h"

namespace varve::ast {

enum class DefaultKind { none, default_, materialized, alias, ephemeral };

struct ColumnDefinition {
  std::string name;
  DataTypePtr type;  // Null if it follows from the default. `T NULL` becomes Nullable(T).
  DefaultKind default_kind = DefaultKind::none;
  ExpressionPtr default_value;
  std::optional<std::string> comment;
  Expressions codecs;  // Identifiers and calls: LZ4, ZSTD(3).
  ExpressionPtr ttl;
  Settings settings;
};

struct IndexDefinition {
  std::string name;
  ExpressionPtr expression;
  ExpressionPtr type;  // An identifier or a call: minmax, set(100).
  uint64_t granularity = 1;
};

struct ConstraintDefinition {
  std::string name;
  ExpressionPtr condition;
  bool assumed = false;  // ASSUME and not CHECK.
};

struct ProjectionDefinition {
  std::string name;
  QueryPtr query;
};

struct Assignment {
  std::string column;
  ExpressionPtr value;
};

struct TtlRule {
  enum class Action { remove, group_by, recompress, to_disk, to_volume };
  ExpressionPtr deadline;
  Action action = Action::remove;
  ExpressionPtr where;
  Expressions group_by;
  std::vector<Assignment> assignments;
  Expressions codecs;
  std::string destination;
};

// ENGINE = name(arguments) and the clauses after it. A key of several columns is a call of tuple.
struct Engine {
  std::string name;  // Empty if ENGINE was left out.
  Expressions arguments;
  ExpressionPtr partition_by;
  ExpressionPtr primary_key;  // Also when it was written among the columns.
  ExpressionPtr order_by;
  ExpressionPtr sample_by;
  std::vector<TtlRule> ttl;
  Settings settings;
};

struct CreateDatabase {
  std::string name;
  bool if_not_exists = false;
  Engine engine;
  std::string comment;
};

// Beside each kind are the fields that it uses.
struct AlterDatabase {
  enum class Kind {
    modify_setting,  // engine.settings
    modify_engine,   // engine.name, engine.arguments
    pause,
    resume,
    sync,
    reload_table,  // table
    attach_table,  // table, from, position, source_definition
  };
  Kind kind = Kind::modify_setting;
  std::string name;
  Engine engine;
  std::string table;
  TableName from;
  std::string position;
  std::string source_definition;
};

// CREATE TABLE, CREATE VIEW and CREATE MATERIALIZED VIEW.
struct CreateTable {
  enum class Kind { table, view, materialized_view };
  enum class Mode { create, if_not_exists, or_replace, replace };
  Kind kind = Kind::table;
  Mode mode = Mode::create;
  bool temporary = false;
  TableName name;
  std::string uuid;  // What {uuid} stands for in the arguments of a replicated engine.
  std::vector<ColumnDefinition> columns;
  std::vector<IndexDefinition> indexes;
  std::vector<ConstraintDefinition> constraints;
  std::vector<ProjectionDefinition> projections;
  Engine engine;
  std::optional<TableName> to;  // Of a materialized view.
  bool populate = false;
  bool empty = false;  // EMPTY AS SELECT takes the columns and no rows.
  std::optional<TableName> as_table;
  ExpressionPtr as_function;
  QueryPtr as_select;
  std::string comment;
};

// PARTITION value, PARTITION ID 'id', PARTITION ALL or PART 'name'.
struct Partition {
  enum class Kind { value, id, all, part };
  Kind kind = Kind::value;
  ExpressionPtr value;  // A string literal for an id or a part.
};

// One command of an ALTER TABLE. Beside each kind are the fields that it uses.
struct AlterCommand {
  enum class Kind {
    add_column,              // column, first, after
    drop_column,             // name
    clear_column,            // name, partition
    rename_column,           // name, text
    comment_column,          // name, text
    modify_column,           // column, first, after
    remove_column_property,  // name, text: DEFAULT, MATERIALIZED, ALIAS, CODEC, COMMENT, TTL or SETTINGS
    materialize_column,      // name, partition
    add_index,               // index, first, after
    drop_index,              // name
    clear_index,             // name, partition
    materialize_index,       // name, partition
    add_constraint,          // constraint
    drop_constraint,         // name
    add_projection,          // projection
    drop_projection,         // name
    clear_projection,        // name, partition
    materialize_projection,  // name, partition
    modify_order_by,         // expression
    modify_sample_by,        // expression
    remove_sample_by,
    modify_ttl,  // ttl
    remove_ttl,
    materialize_ttl,    // partition
    modify_setting,     // settings
    reset_setting,      // settings, all NULL
    modify_comment,     // text
    modify_query,       // query
    update,             // assignments, partition, expression
    delete_,            // partition, expression
    drop_partition,     // partition
    drop_detached,      // partition
    detach_partition,   // partition
    attach_partition,   // partition, and table if FROM was given
    replace_partition,  // partition, table
    move_partition,     // partition, table
    move_to_shard,      // partition, from_shard, to_shard
  };
  Kind kind = Kind::add_column;
  bool if_exists = false;  // IF EXISTS; for what adds, IF NOT EXISTS.
  std::string name;
  std::string text;
  ColumnDefinition column;
  bool first = false;
  std::string after;
  IndexDefinition index;
  ConstraintDefinition constraint;
  ProjectionDefinition projection;
  ExpressionPtr expression;
  std::vector<TtlRule> ttl;
  Settings settings;
  QueryPtr query;
  std::vector<Assignment> assignments;
  std::optional<Partition> partition;
  std::optional<TableName> table;
  uint32_t from_shard = 0;  // Shards count from 1.
  uint32_t to_shard = 0;
};

// DELETE FROM, UPDATE, CREATE INDEX and DROP INDEX are parsed as the ALTER that means the same.
struct Alter {
  TableName table;
  std::vector<AlterCommand> commands;
};

enum class ObjectKind { table, view, database };

// DROP, DETACH, ATTACH or TRUNCATE. A database's name is in TableName::database.
struct Drop {
  enum class Action { drop, detach, attach, truncate };
  Action action = Action::drop;
  ObjectKind object = ObjectKind::table;
  std::vector<TableName> names;
  bool if_exists = false;  // For ATTACH, IF NOT EXISTS.
  bool if_empty = false;
  bool temporary = false;
  bool permanently = false;
  bool sync = false;
};

// RENAME or EXCHANGE. A database's name is in TableName::database.
struct Rename {
  struct Pair {
    TableName from;
    TableName to;
    bool if_exists = false;
  };
  ObjectKind object = ObjectKind::table;
  bool exchange = false;
  std::vector<Pair> pairs;
};

struct Optimize {
  TableName table;
  std::optional<Partition> partition;
  bool final = false;
  bool cleanup = false;
  bool deduplicate = false;
  Expressions deduplicate_by;
};

}  // namespace varve::ast
