#include "ddl/detach.h"

#include "core/log.h"
#include "ddl/qualify.h"
#include "query/table/reserved_names.h"

namespace varve {
namespace {

constexpr const char* kUntilRestartKey = "detached until restart";

QualifiedName detached_name(const QualifiedName& name) {
  return {name.database, std::string(kDetachedPrefix) + name.table};
}

TableId id_of(const QualifiedName& name, const QueryContext& context) {
  return context.snapshot->catalog().find_table(name.database, name.table)->id;
}

}  // namespace

void detach_tables(const ast::Drop& detach, const QueryContext& context) {
  QueryContext committing = context;
  std::vector<TableRename> renames;
  for (const ast::TableName& written : detach.names) {
    const QualifiedName name = qualify(written, context);
    if (detach.if_exists && !context.snapshot->find(name)) continue;
    context.snapshot->get(name);
    renames.push_back({name, detached_name(name)});
    if (!detach.permanently && !is_builtin_database(context.snapshot->catalog(), name.database)) {
      committing.ddl_record.put(id_of(name, context), kUntilRestartKey, "");
    }
  }
  if (!renames.empty()) context.tables.rename_tables(renames, /*exchange=*/false, committing);
}

void attach_tables(const ast::Drop& attach, const QueryContext& context) {
  QueryContext committing = context;
  std::vector<TableRename> renames;
  for (const ast::TableName& written : attach.names) {
    const QualifiedName name = qualify(written, context);
    if (context.snapshot->find(name)) {
      if (attach.if_exists) continue;
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} is attached already.", name.text());
    }
    if (!is_detached(name, context))
      throw Error(ErrorCode::UNKNOWN_TABLE, "There is no detached table {}.", name.text());
    renames.push_back({detached_name(name), name});
    committing.ddl_record.erase(id_of(detached_name(name), context), kUntilRestartKey);
  }
  if (!renames.empty()) context.tables.rename_tables(renames, /*exchange=*/false, committing);
  for (const TableRename& rename : renames) context.snapshot->get(rename.from)->allow_merges(true);
}

bool is_detached(const QualifiedName& name, const QueryContext& context) {
  return context.snapshot->find(detached_name(name)) != nullptr;
}

void require_not_detached(const QualifiedName& name, const QueryContext& context) {
  if (!is_detached(name, context)) return;
  throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} already exists, and is detached. Use ATTACH TABLE.",
              name.text());
}

std::string name_after_restart(const TableState& table, const Catalog& catalog) {
  const bool comes_back = table.name.starts_with(kDetachedPrefix) && catalog.entry(table.id, kUntilRestartKey);
  return comes_back ? table.name.substr(kDetachedPrefix.size()) : table.name;
}

void attach_after_restart(const QueryContext& context) {
  for (const NamedTable& named : context.snapshot->all_tables(TablesSnapshot::Hidden::included)) {
    if (!named.name.table.starts_with(kDetachedPrefix)) continue;
    if (!context.tables.catalog().entry(named.state->id, kUntilRestartKey)) continue;
    try {
      attach_tables({.names = {{named.name.database, named.name.table.substr(kDetachedPrefix.size())}}}, context);
    } catch (const Error& error) {
      log::warning("Cannot attach {}: {}", named.name.text(), error.message());
    }
  }
}

}  // namespace varve
