#include "ddl/execute.h"

#include "core/error.h"
#include "ddl/create_table.h"
#include "ddl/qualify.h"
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
  if (drop.action == DropAction::detach || drop.action == DropAction::attach) refuse(action);
  if (drop.temporary) refuse(fmt::format("{} TEMPORARY TABLE", action));
  if (drop.if_empty) refuse(fmt::format("{} ... IF EMPTY", action));
  if (drop.action == DropAction::truncate && drop.object == ObjectKind::database) refuse("TRUNCATE DATABASE");
  // These would take more than one commit.
  if (drop.names.size() > 1 && drop.action == DropAction::truncate) refuse("TRUNCATE of several tables");
  if (drop.names.size() > 1 && drop.object == ObjectKind::database) refuse("DROP of several databases");
}

void check_system(const ast::System& system) {
  if (system.kind == SystemKind::sync_replica || system.kind == SystemKind::stop_merges ||
      system.kind == SystemKind::start_merges || system.kind == SystemKind::stop_ttl_merges ||
      system.kind == SystemKind::start_ttl_merges)
    return;
  refuse(fmt::format("SYSTEM {}", sql::phrase_of(sql::kSystemCommands, system.kind)));
}

// What is wrong whatever the tables and the functions are.
void check_form(const ast::Statement& statement) {
  if (const auto* drop = statement.as<ast::Drop>()) check_drop(*drop);
  if (const auto* system = statement.as<ast::System>()) check_system(*system);
  const auto* rename = statement.as<ast::Rename>();
  if (rename && rename->object == ObjectKind::database && rename->pairs.size() > 1)
    refuse("RENAME of several databases");
}

// DROP returns only when the table's background work has stopped, so SYNC asks for nothing more.
void drop_tables(const ast::Drop& drop, const QueryContext& context) {
  std::vector<QualifiedName> names;
  for (const ast::TableName& name : drop.names) {
    names.push_back(qualify(name, context));
    const TablePtr view = drop.object == ObjectKind::view ? context.find_table(name) : nullptr;
    if (view && !view->definition(context)->query) {
      throw Error(ErrorCode::INCORRECT_QUERY, "Table {} is not a view. Use DROP TABLE.", names.back().text());
    }
  }
  context.tables.drop_tables(names, drop.if_exists, context);
}

void run_drop(const ast::Drop& drop, const QueryContext& context) {
  const ast::TableName& first = drop.names[0];
  if (drop.action == DropAction::truncate) {
    if (!drop.if_exists || context.find_table(first)) context.table(first)->truncate(context);
  } else if (drop.object == ObjectKind::database) {
    context.tables.drop_database(first.database, drop.if_exists, context);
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
    check_new_table_name(pair.to.table);
    renames.push_back({qualify(pair.from, context), qualify(pair.to, context)});
  }
  if (!renames.empty()) context.tables.rename_tables(renames, rename.exchange, context);
}

void run_system(const ast::System& system, const QueryContext& context) {
  if (system.kind == SystemKind::sync_replica) return context.table(system.table)->sync_replica(context);
  const bool allowed = system.kind == SystemKind::start_merges || system.kind == SystemKind::start_ttl_merges;
  const bool is_of_ttl = system.kind == SystemKind::stop_ttl_merges || system.kind == SystemKind::start_ttl_merges;
  const auto allow = [&](Table& table) { is_of_ttl ? table.allow_ttl_merges(allowed) : table.allow_merges(allowed); };
  if (!system.table.table.empty()) return allow(*context.table(system.table));
  for (const NamedTable& named : context.snapshot->all_tables()) allow(*named.table);
}

}  // namespace

bool is_ddl(const ast::Statement& statement) {
  return statement.as<ast::CreateDatabase>() || statement.as<ast::CreateTable>() || statement.as<ast::Alter>() ||
         statement.as<ast::Drop>() || statement.as<ast::Rename>() || statement.as<ast::Optimize>() ||
         statement.as<ast::System>();
}

void check_ddl(const ast::Statement& statement, const FunctionContext& functions) {
  check_form(statement);
  const auto* create = statement.as<ast::CreateTable>();
  if (create && !create->columns.empty() && !create->as_table && !create->as_function) define_table(*create, functions);
}

void run_ddl(const ast::Statement& statement, QueryContext& context) {
  check_form(statement);
  if (const auto* create = statement.as<ast::CreateDatabase>()) context.tables.create_database(*create, context);
  if (const auto* create = statement.as<ast::CreateTable>()) create_table(*create, context);
  if (const auto* alter = statement.as<ast::Alter>()) context.table(alter->table)->alter(alter->commands, context);
  if (const auto* drop = statement.as<ast::Drop>()) run_drop(*drop, context);
  if (const auto* rename = statement.as<ast::Rename>()) run_rename(*rename, context);
  if (const auto* optimize = statement.as<ast::Optimize>())
    context.table(optimize->table)->optimize(*optimize, context);
  if (const auto* system = statement.as<ast::System>()) run_system(*system, context);
}

}  // namespace varve
