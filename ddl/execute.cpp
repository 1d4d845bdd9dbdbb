#include "ddl/execute.h"

#include "core/error.h"
#include "ddl/create_table.h"
#include "ddl/definition_rights.h"
#include "ddl/detach.h"
#include "ddl/qualify.h"
#include "ddl/undrop/dropped_tables.h"
#include "ddl/views/change_view.h"
#include "ddl/views/view_checks.h"
#include "query/insert/forwarder.h"
#include "query/table/database.h"
#include "query/table/log_table.h"
#include "sql/keywords.h"

namespace varve {
namespace {

using ast::ObjectKind;
using DropAction = ast::Drop::Action;
using SystemKind = ast::System::Kind;

[[noreturn]] void refuse(std::string_view feature) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not implemented.", feature);
}

void check_drop(const ast::Drop& drop) {
  const std::string_view action = sql::phrase_of(sql::kDropActions, drop.action);
  const bool only_hides = drop.action == DropAction::detach || drop.action == DropAction::attach;
  if (only_hides && drop.object == ObjectKind::database) refuse(fmt::format("{} DATABASE", action));
  if (only_hides && drop.temporary) refuse(fmt::format("{} TEMPORARY TABLE", action));
  if (drop.if_empty) refuse(fmt::format("{} ... IF EMPTY", action));
  if (drop.action == DropAction::truncate && drop.object == ObjectKind::database) refuse("TRUNCATE DATABASE");
  // These would take more than one commit.
  if (drop.names.size() > 1 && drop.action == DropAction::truncate) refuse("TRUNCATE of several tables");
  if (drop.names.size() > 1 && drop.object == ObjectKind::database) refuse("DROP of several databases");
}

bool asks_for_sends(const ast::System& system) {
  return system.kind == SystemKind::flush_distributed || system.kind == SystemKind::start_distributed_sends;
}

void check_system(const ast::System& system) {
  if (asks_for_sends(system)) return;
  if (system.kind == SystemKind::sync_replica || system.kind == SystemKind::stop_merges ||
      system.kind == SystemKind::start_merges || system.kind == SystemKind::stop_ttl_merges ||
      system.kind == SystemKind::start_ttl_merges || system.kind == SystemKind::restore_replica ||
      system.kind == SystemKind::drop_replica || system.kind == SystemKind::reload_config ||
      system.kind == SystemKind::flush_logs)
    return;
  if (system.kind == SystemKind::copy_schema) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "SYSTEM COPY SCHEMA takes no ON CLUSTER. Send it to each new node.");
  }
  refuse(fmt::format("SYSTEM {}", sql::phrase_of(sql::kSystemCommands, system.kind)));
}

// What is wrong whatever the tables and the functions are.
void check_form(const ast::Statement& statement) {
  if (const auto* drop = statement.as<ast::Drop>()) check_drop(*drop);
  if (const auto* system = statement.as<ast::System>()) check_system(*system);
  const auto* rename = statement.as<ast::Rename>();
  if (rename && rename->object == ObjectKind::database && rename->pairs.size() > 1)
    refuse("RENAME of several databases");
  const auto* undrop = statement.as<ast::Undrop>();
  if (undrop && !undrop->uuid.empty() && !statement.cluster.empty()) refuse("UNDROP with both UUID and ON CLUSTER");
}

// DROP always waits for the table's background work to stop, so all that SYNC asks is that nothing is kept for UNDROP.
Tables::Rider keep_unless_sync(const ast::Drop& drop, const QueryContext& context) {
  return drop.sync ? Tables::Rider() : keep_dropped_tables(context);
}

void drop_tables(const ast::Drop& drop, const QueryContext& context) {
  std::vector<QualifiedName> names;
  std::vector<std::string> temporary;
  for (const ast::TableName& name : drop.names) {
    if (context.is_temporary(name)) {
      temporary.push_back(name.table);
      continue;
    }
    if (drop.temporary && drop.if_exists) continue;
    if (drop.temporary) throw Error(ErrorCode::UNKNOWN_TABLE, "The session has no temporary table {}.", name.table);
    names.push_back(qualify(name, context));
    const TablePtr view = drop.object == ObjectKind::view ? context.find_table(name) : nullptr;
    if (view && !view->definition(context)->query) {
      throw Error(ErrorCode::INCORRECT_QUERY, "Table {} is not a view. Use DROP TABLE.", names.back().text());
    }
  }
  const std::vector<ViewGate::Guard> pauses = retire_views(names, context);
  context.tables.drop_tables(names, drop.if_exists, context, keep_unless_sync(drop, context));
  for (const std::string& name : temporary) context.session->temporary_tables.erase(name);
}

void drop_database(const ast::Drop& drop, const QueryContext& context) {
  const std::string& database = drop.names[0].database;
  std::vector<QualifiedName> names;
  if (database != kDefaultDatabase) {  // Which refuses.
    for (NamedTable& named : context.snapshot->tables(database, TablesSnapshot::Hidden::included)) {
      names.push_back(std::move(named.name));
    }
  }
  const std::vector<ViewGate::Guard> pauses = retire_views(names, context);
  context.tables.drop_database(database, drop.if_exists, context, keep_unless_sync(drop, context));
}

// The target of a view with TO is not the view's to empty.
TablePtr table_to_truncate(const TablePtr& table, const QueryContext& context) {
  return table->definition(context)->target ? table : storage_of(table, context);
}

TablePtr table_to_alter(const TablePtr& table, const ast::Alter& alter, const QueryContext& context) {
  return alters_view_itself(alter.commands) ? table : storage_of(table, context);
}

void run_alter(const ast::Alter& alter, const QueryContext& context) {
  const TablePtr table = table_to_alter(context.table(alter.table), alter, context);
  if (table->abilities().follows_inserts) return alter_materialized_view(alter, context);
  require_views_survive(table, alter.commands, context);
  table->alter(alter.commands, context);
}

void run_alter_database(const ast::AlterDatabase& alter, const QueryContext& context) {
  context.snapshot->require_database(alter.name);
  const std::shared_ptr<Database> database = context.snapshot->engine_of(alter.name);
  if (!database) refuse("ALTER DATABASE of an ordinary database");
  database->alter(alter, context);
}

void run_drop(const ast::Drop& drop, const QueryContext& context) {
  const ast::TableName& first = drop.names[0];
  if (drop.action == DropAction::truncate) {
    if (!drop.if_exists || context.find_table(first))
      table_to_truncate(context.table(first), context)->truncate(context);
  } else if (drop.action == DropAction::detach) {
    detach_tables(drop, context);
  } else if (drop.action == DropAction::attach) {
    attach_tables(drop, context);
  } else if (drop.object == ObjectKind::database) {
    drop_database(drop, context);
  } else {
    drop_tables(drop, context);
  }
}

void run_rename(const ast::Rename& rename, const QueryContext& context) {
  if (rename.object == ObjectKind::database) {
    const ast::Rename::Pair& pair = rename.pairs[0];
    if (pair.if_exists && !context.snapshot->has_database(pair.from.database)) return;
    return context.tables.rename_database(pair.from.database, pair.to.database, context);
  }
  std::vector<TableRename> renames;
  for (const ast::Rename::Pair& pair : rename.pairs) {
    if (pair.if_exists && !context.find_table(pair.from)) continue;
    if (context.is_temporary(pair.from)) refuse("RENAME of a temporary table");
    require_may_rename(qualify(pair.from, context), context);
    if (rename.exchange) require_may_rename(qualify(pair.to, context), context);
    check_new_table_name(qualify(pair.to, context), context);
    renames.push_back({qualify(pair.from, context), qualify(pair.to, context)});
  }
  if (!renames.empty()) context.tables.rename_tables(renames, rename.exchange, context);
}

void flush_logs(const QueryContext& context) {
  for (const NamedTable& named : context.snapshot->tables(kSystemDatabase)) {
    if (auto* log = dynamic_cast<LogTable*>(named.table.get())) log->flush();
  }
}

// An INSERT leaves nothing to send later, so only the name is checked.
void flush_distributed(const ast::TableName& name, const QueryContext& context) {
  if (name.table.empty() || as_forwarder(context.table(name).get())) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "Table {} is not a Distributed table.", qualify(name, context).text());
}

void run_system(const ast::System& system, const QueryContext& context) {
  if (asks_for_sends(system)) return flush_distributed(system.table, context);
  if (system.kind == SystemKind::flush_logs) return flush_logs(context);
  if (system.kind == SystemKind::sync_replica)
    return storage_of(context.table(system.table), context)->sync_replica(context);
  const bool allowed = system.kind == SystemKind::start_merges || system.kind == SystemKind::start_ttl_merges;
  const bool is_of_ttl = system.kind == SystemKind::stop_ttl_merges || system.kind == SystemKind::start_ttl_merges;
  const auto allow = [&](Table& table) { is_of_ttl ? table.allow_ttl_merges(allowed) : table.allow_merges(allowed); };
  if (!system.table.table.empty()) return allow(*storage_of(context.table(system.table), context));
  for (const NamedTable& named : context.snapshot->all_tables()) allow(*named.table);
}

}  // namespace

bool is_ddl(const ast::Statement& statement) {
  return statement.as<ast::CreateDatabase>() || statement.as<ast::AlterDatabase>() ||
         statement.as<ast::CreateTable>() || statement.as<ast::Alter>() || statement.as<ast::Drop>() ||
         statement.as<ast::Rename>() || statement.as<ast::Optimize>() || statement.as<ast::System>() ||
         statement.as<ast::Undrop>();
}

void check_ddl(const ast::Statement& statement, const FunctionContext& functions) {
  check_form(statement);
  const auto* create = statement.as<ast::CreateTable>();
  if (create && !create->columns.empty() && !create->as_table && !create->as_function) define_table(*create, functions);
}

TablePtr table_changed_by(const ast::Statement& statement, const QueryContext& context) {
  const auto* alter = statement.as<ast::Alter>();
  const auto* optimize = statement.as<ast::Optimize>();
  const auto* drop = statement.as<ast::Drop>();
  if (!alter && !optimize && !(drop && drop->action == DropAction::truncate)) return nullptr;
  const TablePtr table = context.find_table(alter ? alter->table : optimize ? optimize->table : drop->names[0]);
  if (!table) return nullptr;
  if (alter) return table_to_alter(table, *alter, context);
  return optimize ? storage_of(table, context) : table_to_truncate(table, context);
}

void run_ddl(const ast::Statement& statement, QueryContext& context) {
  check_form(statement);
  if (const auto* create = statement.as<ast::CreateDatabase>()) context.tables.create_database(*create, context);
  if (const auto* create = statement.as<ast::CreateTable>()) create_table(*create, context);
  if (const auto* alter = statement.as<ast::Alter>()) run_alter(*alter, context);
  if (const auto* alter = statement.as<ast::AlterDatabase>()) run_alter_database(*alter, context);
  if (const auto* drop = statement.as<ast::Drop>()) run_drop(*drop, context);
  if (const auto* rename = statement.as<ast::Rename>()) run_rename(*rename, context);
  if (const auto* optimize = statement.as<ast::Optimize>())
    storage_of(context.table(optimize->table), context)->optimize(*optimize, context);
  if (const auto* system = statement.as<ast::System>()) run_system(*system, context);
}

}  // namespace varve
