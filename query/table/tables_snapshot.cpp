// Looking names up in one snapshot.
#include <algorithm>

#include "core/text/strings.h"
#include "query/table/database.h"
#include "query/table/reserved_names.h"
#include "query/table/tables.h"

namespace varve {

std::string QualifiedName::text() const { return backquote_if_needed(database) + "." + backquote_if_needed(table); }

bool is_builtin_database(const CatalogSnapshot& catalog, std::string_view database) {
  if (database == kSystemDatabase) return true;
  return std::ranges::count(kInformationSchemas, database) > 0 && !catalog.find_database(database);
}

void TablesSnapshot::Objects::set(TableId id, TablePtr table) {
  stored.erase(id);
  materialized_views.erase(id);
  if (!table) return;
  if (table->abilities().follows_inserts) materialized_views.insert(id);
  stored[id] = std::move(table);
}

TablesSnapshot::TablesSnapshot(CatalogSnapshotPtr catalog, std::shared_ptr<const Objects> objects)
    : catalog_(std::move(catalog)), objects_(std::move(objects)) {}

std::vector<std::string> TablesSnapshot::databases() const {
  std::vector<std::string> names{std::string(kSystemDatabase)};
  for (const auto& [name, database] : *catalog_->databases) names.push_back(name);
  if (!catalog_->find_database(kDefaultDatabase)) names.emplace_back(kDefaultDatabase);
  for (const std::string_view name : kInformationSchemas) {
    if (is_builtin_database(*catalog_, name)) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

// The default database is there even on a disk so full or damaged that it could not be recorded, so clients connect.
bool TablesSnapshot::has_database(std::string_view database) const {
  return database == kDefaultDatabase || catalog_->find_database(database) || is_builtin_database(*catalog_, database);
}

void TablesSnapshot::require_database(std::string_view database) const {
  if (has_database(database)) return;
  throw Error(ErrorCode::UNKNOWN_DATABASE, "Database {} does not exist.{}", backquote_if_needed(database),
              did_you_mean(database, databases()));
}

std::shared_ptr<Database> TablesSnapshot::engine_of(std::string_view database) const {
  const auto found = objects_->databases.find(database);
  return found == objects_->databases.end() ? nullptr : found->second;
}

std::vector<NamedTable> TablesSnapshot::tables(std::string_view database, Hidden hidden) const {
  std::vector<NamedTable> tables;
  if (is_builtin_database(*catalog_, database)) {
    for (const auto& [name, table] : objects_->builtin) {
      if (name.database == database) tables.push_back({name, table});
    }
  } else if (const DatabaseState* state = catalog_->find_database(database)) {
    for (const auto& [name, id] : state->tables) {
      if (hidden == Hidden::left_out && is_hidden_name(name)) continue;
      tables.push_back({{std::string(database), name}, objects_->stored.at(id), catalog_->find_table(id)});
    }
  }
  return tables;
}

std::vector<NamedTable> TablesSnapshot::all_tables(Hidden hidden) const {
  std::vector<NamedTable> all;
  for (const std::string& database : databases()) {
    std::ranges::move(tables(database, hidden), std::back_inserter(all));
  }
  return all;
}

std::vector<NamedTable> TablesSnapshot::materialized_views() const {
  std::vector<NamedTable> views;
  for (const TableId id : objects_->materialized_views) {
    const TableStatePtr state = catalog_->find_table(id);
    if (state) views.push_back({{state->database, state->name}, objects_->stored.at(id), state});
  }
  std::ranges::sort(views, {}, &NamedTable::name);
  return views;
}

std::shared_ptr<const TablesSnapshot> TablesSnapshot::with_parts(TableId table, std::vector<ActivePart> parts) const {
  auto catalog = std::make_shared<CatalogSnapshot>(*catalog_);
  const auto state = std::ranges::find(catalog->tables, table, &TableState::id);
  if (state != catalog->tables.end()) {
    auto changed = std::make_shared<TableState>(**state);
    changed->parts = std::move(parts);
    std::ranges::sort(changed->parts, {}, &ActivePart::name);
    *state = std::move(changed);
  }
  return std::make_shared<TablesSnapshot>(std::move(catalog), objects_);
}

TablePtr TablesSnapshot::find(const QualifiedName& name) const {
  if (is_builtin_database(*catalog_, name.database)) {
    const auto found = objects_->builtin.find(name);
    return found == objects_->builtin.end() ? nullptr : found->second;
  }
  const TableStatePtr state = catalog_->find_table(name.database, name.table);
  return state ? objects_->stored.at(state->id) : nullptr;
}

TablePtr TablesSnapshot::get(const QualifiedName& name) const {
  if (TablePtr table = find(name)) return table;
  require_database(name.database);
  if (const std::shared_ptr<Database> engine = engine_of(name.database)) engine->explain_missing(name.table);
  std::vector<std::string> names;
  for (NamedTable& other : tables(name.database)) names.push_back(std::move(other.name.table));
  throw Error(ErrorCode::UNKNOWN_TABLE, "Table {} does not exist.{}", name.text(), did_you_mean(name.table, names));
}

}  // namespace varve
