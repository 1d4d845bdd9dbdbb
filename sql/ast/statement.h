// sql/ast/statement.h: a whole statement.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/ast/definition.h"
#include "sql/ast/select.h"

namespace varve::ast {

// The rows come from `select`, or else from data in `format` ("Values" after VALUES).
struct Insert {
  TableName table;
  ExpressionPtr function;  // INSERT INTO FUNCTION.
  Expressions columns;     // Identifiers and asterisks. Empty for all.
  QueryPtr select;
  std::string format;
  std::optional<size_t> data_offset;  // Where the data begins in the parsed text; may be its end.
};

struct Explain {
  enum class Kind { plan, pipeline, ast, syntax, query_tree, estimate };
  Kind kind = Kind::plan;
  Settings options;  // indexes = 1.
  std::shared_ptr<const Statement> statement;
};

// Its settings are in Statement::settings.
struct Set {};

struct Use {
  std::string database;
};

struct Show {
  enum class Kind { databases, tables, columns, indexes, settings, clusters, functions, engines, merges, processlist };
  Kind kind = Kind::tables;
  TableName from;  // The database of SHOW TABLES; the table of SHOW COLUMNS and SHOW INDEXES.
  bool full = false;
  bool temporary = false;
  bool changed = false;
  std::string like_function;  // like, notLike, ilike or notILike; empty without a pattern.
  std::string pattern;
  ExpressionPtr where;
  ExpressionPtr limit;
};

// In this and Exists, a database's name is in TableName::database.
struct ShowCreate {
  ObjectKind object = ObjectKind::table;
  TableName name;
  bool temporary = false;
};

struct Exists {
  ObjectKind object = ObjectKind::table;
  TableName name;
  bool temporary = false;
};

struct Describe {
  TableSource source;
};

struct Check {
  TableName table;  // Empty for ALL TABLES.
  std::optional<Partition> partition;
};

struct System {
  enum class Kind {
    sync_replica,
    restart_replica,
    restore_replica,
    restore_tables,
    drop_replica,
    stop_merges,
    start_merges,
    stop_ttl_merges,
    start_ttl_merges,
    stop_fetches,
    start_fetches,
    stop_replicated_sends,
    start_replicated_sends,
    stop_replication_queues,
    start_replication_queues,
    stop_distributed_sends,
    start_distributed_sends,
    flush_distributed,
    flush_logs,
    reload_config,
    copy_schema,
  };
  Kind kind = Kind::sync_replica;
  TableName table;             // Empty for every table. DROP REPLICA ... FROM DATABASE has only the database.
  std::string replica;         // Of DROP REPLICA. The node, of COPY SCHEMA FROM.
  std::string zookeeper_path;  // Of DROP REPLICA ... FROM ZKPATH.
};

struct KillQuery {
  ExpressionPtr where;
  bool sync = false;
};

// BACKUP or RESTORE.
struct Backup {
  struct Element {
    enum class Kind { table, database, all };
    Kind kind = Kind::table;
    TableName name;      // A database's is in TableName::database.
    TableName new_name;  // After AS; empty without.
    std::vector<Partition> partitions;
    std::vector<TableName> except_tables;
    std::vector<std::string> except_databases;
  };
  bool restore = false;
  std::vector<Element> elements;
  ExpressionPtr place;  // File(...), Disk(...) or S3(...).
  ExpressionPtr base;   // The setting base_backup; may be null.
  Settings options;     // The other SETTINGS, which may be the statement's own or those of any query.
  bool async = false;
};

struct Undrop {
  TableName table;
  std::string uuid;  // Empty for the latest drop of that name.
};

struct Statement {
  std::variant<Query, Insert, CreateDatabase, CreateTable, Alter, Drop, Rename, Optimize, Explain, Set, Use, Show,
               ShowCreate, Exists, Describe, Check, System, KillQuery, AlterDatabase, Backup, Undrop>
      node;
  std::string cluster = {};  // ON CLUSTER.
  std::string format = {};   // The FORMAT of the result.
  // The SETTINGS of the statement as a whole. Those that end a SELECT before its FORMAT are in Select::settings.
  Settings settings = {};

  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

}  // namespace varve::ast
