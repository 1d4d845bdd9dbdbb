#include "query/table/tables.h"

#include <algorithm>

#include "core/log.h"
#include "core/text/strings.h"
#include "query/table/broken_table.h"
#include "query/table/database.h"
#include "query/table/reserved_names.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Mode = ast::CreateTable::Mode;

ast::Engine ordinary_engine(const ast::Engine& written) {
  if (!written.name.empty() && written.name != "Atomic" && written.name != "Ordinary") {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The database engine {} is not implemented. Leave ENGINE out.",
                written.name);
  }
  if (!written.arguments.empty() || !written.settings.empty()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "An ordinary database takes no engine arguments and no SETTINGS.");
  }
  return {.name = "Atomic"};
}

// The statement that would create it under any name.
std::string database_definition(ast::Engine engine, std::string comment) {
  return to_sql(
      ast::Statement{ast::CreateDatabase{.name = "_", .engine = std::move(engine), .comment = std::move(comment)}});
}

[[noreturn]] void refuse_followed(const std::string& database) {
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "Database {} follows its source, so statements cannot rename it or create, drop or rename its tables. "
              "Change the source, or use another database.",
              backquote_if_needed(database));
}

void require_user_database(const Catalog& catalog, std::string_view database) {
  if (!is_builtin_database(*catalog.snapshot(), database)) return;
  throw Error(ErrorCode::ACCESS_DENIED, "The {} database and its tables cannot be changed.", database);
}

void require_removable(std::string_view database) {
  if (database != kDefaultDatabase) return;
  throw Error(ErrorCode::ACCESS_DENIED, "The default database cannot be dropped or renamed. Drop its tables instead.");
}

[[noreturn]] void fail_existing_table(const QualifiedName& name) {
  throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} already exists.", name.text());
}

// An empty table name stands for every table of the database.
bool conflicts(const QualifiedName& left, const QualifiedName& right) {
  return left.database == right.database && (left.table == right.table || left.table.empty() || right.table.empty());
}

TableId id_of(const TablesSnapshot& snapshot, const QualifiedName& name) {
  snapshot.get(name);
  return snapshot.catalog().find_table(name.database, name.table)->id;
}

QualifiedName inner_of(const QualifiedName& name) { return {name.database, inner_table_name(name.table)}; }

std::vector<QualifiedName> with_inner_names(std::vector<QualifiedName> names) {
  for (size_t i = 0, count = names.size(); i < count; ++i) names.push_back(inner_of(names[i]));
  return names;
}

// The table and its inner table, if it has one.
std::vector<TableId> ids_to_drop(const TablesSnapshot& snapshot, const QualifiedName& name) {
  std::vector<TableId> ids{id_of(snapshot, name)};
  if (snapshot.find(inner_of(name))) ids.push_back(id_of(snapshot, inner_of(name)));
  return ids;
}

}  // namespace

// Keeps other statements from changing some names. It takes all of them at once, so two claims cannot deadlock.
class Tables::Claim {
 public:
  Claim(Tables& tables, std::vector<QualifiedName> names) : tables_(tables), names_(std::move(names)) {
    for (const QualifiedName& name : names_) require_user_database(tables_.catalog_, name.database);
    std::unique_lock lock(tables_.mutex_);
    tables_.claim_released_.wait(lock, [&] { return is_free(); });
    for (const QualifiedName& name : names_) {
      if (!name.table.empty() && tables_.objects_->databases.contains(name.database)) refuse_followed(name.database);
    }
    tables_.claimed_.insert(names_.begin(), names_.end());
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  ~Claim() {
    const std::lock_guard lock(tables_.mutex_);
    for (const QualifiedName& name : names_) tables_.claimed_.erase(name);
    tables_.claim_released_.notify_all();
  }

 private:
  bool is_free() const {
    return std::ranges::none_of(tables_.claimed_, [&](const QualifiedName& claimed) {
      return std::ranges::any_of(names_, [&](const QualifiedName& name) { return conflicts(name, claimed); });
    });
  }

  Tables& tables_;
  const std::vector<QualifiedName> names_;
};

Tables::Tables(Catalog& catalog, const EngineRegistry& engines) : catalog_(catalog), engines_(engines) {
  create_default_database();
  auto objects = std::make_shared<TablesSnapshot::Objects>();
  const CatalogSnapshotPtr stored = catalog_.snapshot();
  for (const TableStatePtr& state : stored->tables) objects->set(state->id, load(*state));
  objects_ = std::move(objects);
  if (catalog_.damage().empty()) open_databases();
}

Tables::~Tables() {
  const std::shared_ptr<const TablesSnapshot> last = snapshot();
  for (const std::string& name : last->databases()) {
    if (const std::shared_ptr<Database> database = last->engine_of(name)) database->stop();
  }
  for (const auto& [id, table] : objects_->stored) table->stop();
}

void Tables::open_databases() {
  const CatalogSnapshotPtr stored = catalog_.snapshot();
  for (const auto& [name, state] : *stored->databases) {
    const ast::Statement create = parse_statement(state.definition);
    const DatabaseEngine* engine = engines_.find_database_engine(create.as<ast::CreateDatabase>()->engine.name);
    if (!engine) continue;
    const std::shared_ptr<Database> database = (*engine)({*this, name});
    set_database(name, database);
    database->start();
  }
}

void Tables::set_database(const std::string& name, std::shared_ptr<Database> database) {
  const std::lock_guard lock(mutex_);
  auto objects = std::make_shared<TablesSnapshot::Objects>(*objects_);
  objects->databases.erase(name);
  if (database) objects->databases[name] = std::move(database);
  objects_ = std::move(objects);
}

void Tables::commit_for_database(const Transaction& record, Durability durability) {
  using Kind = Transaction::Change::Kind;
  std::map<TableId, TablePtr> created;
  try {
    for (const Transaction::Change& change : record.changes()) {
      if (change.kind != Kind::create_table) continue;
      const TableDefinition definition = definition_from_text(change.text);
      created[change.table] =
          engines_.get(definition.engine.name).open({catalog_, change.table, change.database, change.name, definition});
      set_object(change.table, created[change.table]);
    }
    catalog_.commit(record, durability);
  } catch (...) {
    for (const auto& [id, table] : created) set_object(id, nullptr);
    throw;
  }
  for (const auto& [id, table] : created) table->start();
  for (const Transaction::Change& change : record.changes()) {
    if (change.kind != Kind::drop_table) continue;
    std::unique_lock lock(mutex_);
    const TablePtr dropped = objects_->stored.at(change.table);
    lock.unlock();
    set_object(change.table, nullptr);
    dropped->stop();
  }
}

void Tables::create_default_database() {
  if (catalog_.snapshot()->find_database(kDefaultDatabase)) return;
  try {
    Transaction record;
    record.create_database(std::string(kDefaultDatabase), database_definition(ordinary_engine({}), {}));
    catalog_.commit(record, Durability::deferred);  // Every start can do this again, and a full disk must not stop it.
  } catch (const Error& error) {
    log::error("The default database was not created. {}", error.message());
  }
}

TablePtr Tables::load(const TableState& state) {
  if (!catalog_.damage().empty()) {
    return make_broken_table(state, Error(ErrorCode::CORRUPTED_DATA, "{}", catalog_.damage()));
  }
  TablePtr table;
  try {
    const TableDefinition definition = definition_from_text(*state.definition);
    table = engines_.get(definition.engine.name).open({catalog_, state.id, state.database, state.name, definition});
    table->start();
    return table;
  } catch (...) {
    if (table) table->stop();
    return make_broken_table(state, current_error());
  }
}

std::shared_ptr<const TablesSnapshot> Tables::snapshot() const {
  const std::lock_guard lock(mutex_);
  return std::make_shared<TablesSnapshot>(catalog_.snapshot(), objects_);
}

void Tables::attach_system_table(std::string name, TablePtr table) {
  attach_builtin_table({std::string(kSystemDatabase), std::move(name)}, std::move(table));
}

void Tables::attach_builtin_table(QualifiedName name, TablePtr table) {
  const std::lock_guard lock(mutex_);
  auto objects = std::make_shared<TablesSnapshot::Objects>(*objects_);
  objects->builtin[std::move(name)] = std::move(table);
  objects_ = std::move(objects);
}

// An object comes before its table's record and goes after it, so no snapshot has a table without one.
void Tables::set_object(TableId id, TablePtr table) {
  const std::lock_guard lock(mutex_);
  auto objects = std::make_shared<TablesSnapshot::Objects>(*objects_);
  objects->set(id, std::move(table));
  objects_ = std::move(objects);
}

// The drops go before the rest of `record`, which may reuse their names or remove their database.
void Tables::commit_with_drops(const Transaction& record, const std::vector<TableId>& dropped,
                               const QueryContext& context, const Rider& before_drop) {
  const std::shared_ptr<const TablesSnapshot> before = snapshot();
  Transaction whole = context.ddl_record;
  std::vector<TablePtr> objects;
  try {
    for (const TableId id : dropped) {
      const TableStatePtr state = before->catalog().find_table(id);
      objects.push_back(before->get({state->database, state->name}));
      objects.back()->on_drop(whole, context);
      if (before_drop) before_drop(id, whole);
      whole.drop_table(id);
    }
    whole.add(record);
    catalog_.commit(whole);
  } catch (...) {
    for (const TablePtr& table : objects) table->on_failed_drop();
    throw;
  }
  for (const TableId id : dropped) set_object(id, nullptr);
  for (const TablePtr& table : objects) table->stop();
}

bool Tables::create_database(const ast::CreateDatabase& create, const QueryContext& context) {
  if (create.if_not_exists && is_builtin_database(*catalog_.snapshot(), create.name)) return false;
  const Claim claim(*this, {{create.name, ""}});
  if (create.if_not_exists && catalog_.snapshot()->find_database(create.name)) return false;
  const DatabaseEngine* open = engines_.find_database_engine(create.engine.name);
  const std::shared_ptr<Database> database = open ? (*open)({*this, create.name}) : nullptr;
  ast::Engine engine = database ? create.engine : ordinary_engine(create.engine);
  Transaction record;
  if (database) database->on_create(engine, record, context);
  record.create_database(create.name, database_definition(std::move(engine), create.comment));
  commit_with_drops(record, {}, context);
  if (!database) return true;
  set_database(create.name, database);
  database->start();
  return true;
}

bool Tables::drop_database(const std::string& name, bool if_exists, const QueryContext& context,
                           const Rider& before_drop) {
  require_removable(name);
  const Claim claim(*this, {{name, ""}});
  const std::shared_ptr<Database> database = snapshot()->engine_of(name);
  if (database) database->stop();
  const std::shared_ptr<const TablesSnapshot> now = snapshot();
  if (if_exists && !now->has_database(name)) return false;
  now->require_database(name);
  std::vector<TableId> dropped;
  for (const NamedTable& table : now->tables(name, TablesSnapshot::Hidden::included)) {
    dropped.push_back(table.state->id);
  }
  Transaction record;
  record.drop_database(name);
  try {
    if (database) database->on_drop(record);
    commit_with_drops(record, dropped, context, before_drop);
  } catch (...) {
    if (database) database->start();
    throw;
  }
  set_database(name, nullptr);
  return true;
}

void Tables::rename_database(const std::string& from, const std::string& to, const QueryContext& context) {
  require_removable(from);
  const Claim claim(*this, {{from, ""}, {to, ""}});
  const std::shared_ptr<const TablesSnapshot> now = snapshot();
  now->require_database(from);
  if (now->engine_of(from)) refuse_followed(from);
  Transaction record;
  record.create_database(to, now->catalog().find_database(from)->definition);
  for (const NamedTable& table : now->tables(from, TablesSnapshot::Hidden::included)) {
    record.rename_table(table.state->id, to, table.name.table);
  }
  record.drop_database(from);
  commit_with_drops(record, {}, context);
}

bool Tables::create_table(const QualifiedName& name, TableDefinition definition, Mode mode, const QueryContext& context,
                          const Rider& after_create) {
  const Claim claim(*this, with_inner_names({name}));
  const std::shared_ptr<const TablesSnapshot> now = snapshot();
  now->require_database(name.database);
  std::vector<TableId> replaced;
  if (mode == Mode::replace || now->find(name)) {
    if (mode == Mode::if_not_exists) return false;
    if (mode == Mode::create) fail_existing_table(name);
    replaced = ids_to_drop(*now, name);
  }

  // Opened from its text, as it will be after a restart.
  definition = definition_from_text(definition_to_text(definition));
  const TableId id = TableId::generate();
  const TablePtr table =
      engines_.get(definition.engine.name).open({catalog_, id, name.database, name.table, definition});
  try {
    Transaction additions;
    table->on_create(definition, additions, context);
    Transaction record;
    record.create_table(id, name.database, name.table, definition_to_text(definition));
    record.add(additions);
    if (after_create) after_create(id, record);
    set_object(id, table);
    commit_with_drops(record, replaced, context);
  } catch (...) {
    set_object(id, nullptr);
    table->stop();
    throw;
  }
  table->start();
  return true;
}

bool Tables::drop_tables(const std::vector<QualifiedName>& names, bool if_exists, const QueryContext& context,
                         const Rider& before_drop) {
  const Claim claim(*this, with_inner_names(names));
  const std::shared_ptr<const TablesSnapshot> now = snapshot();
  std::set<TableId> dropped;
  for (const QualifiedName& name : names) {
    if (if_exists && !now->find(name)) continue;
    for (const TableId id : ids_to_drop(*now, name)) dropped.insert(id);
  }
  if (dropped.empty()) return false;
  commit_with_drops({}, {dropped.begin(), dropped.end()}, context, before_drop);
  return true;
}

void Tables::restore(const Transaction& record) {
  std::vector<QualifiedName> databases;
  const CatalogSnapshotPtr before = catalog_.snapshot();
  for (const auto& [name, database] : *before->databases) databases.push_back({name, ""});
  const Claim claim(*this, databases);

  std::vector<TableId> created;
  std::vector<TableId> dropped;
  for (const Transaction::Change& change : record.changes()) {
    if (change.kind == Transaction::Change::Kind::create_table) created.push_back(change.table);
    if (change.kind == Transaction::Change::Kind::drop_table) dropped.push_back(change.table);
  }
  for (const TableId id : created) {
    const TableStatePtr same = catalog_.snapshot()->find_table(id);
    if (same && std::ranges::count(dropped, id) == 0) fail_existing_table({same->database, same->name});
  }
  const auto set_created = [&](const std::function<TablePtr(TableId)>& object_of) {
    const std::lock_guard lock(mutex_);
    auto objects = std::make_shared<TablesSnapshot::Objects>(*objects_);
    for (const TableId id : created) objects->set(id, object_of(id));
    objects_ = std::move(objects);
  };
  set_created([stand_in = make_unready_table()](TableId /*id*/) { return stand_in; });
  try {
    catalog_.commit(record);
  } catch (...) {
    set_created([](TableId /*id*/) { return nullptr; });
    throw;
  }
  for (const TableId id : dropped) {
    std::unique_lock lock(mutex_);
    const TablePtr table = objects_->stored.at(id);
    lock.unlock();
    set_object(id, nullptr);
    table->stop();
  }

  // All appear at once, so that no INSERT finds a table before its views.
  const CatalogSnapshotPtr after = catalog_.snapshot();
  std::map<TableId, TablePtr> loaded;
  for (const TableId id : created) {
    if (const TableStatePtr state = after->find_table(id)) loaded[id] = load(*state);
  }
  set_created([&](TableId id) { return loaded[id]; });
}

void Tables::drop_temporary_table(const QualifiedName& name) {
  try {
    const std::shared_ptr<const TablesSnapshot> now = snapshot();
    const TableId id = id_of(*now, name);
    Transaction record;
    record.drop_table(id);
    catalog_.commit(record, Durability::deferred);
    set_object(id, nullptr);
    now->get(name)->stop();
  } catch (...) {
    log::warning("Cannot drop the temporary table {}: {}", name.text(), current_error().message());
  }
}

void Tables::rename_tables(const std::vector<TableRename>& renames, bool exchange, const QueryContext& context) {
  std::vector<QualifiedName> names;
  for (const TableRename& rename : renames) names.insert(names.end(), {rename.from, rename.to});
  names = with_inner_names(std::move(names));
  const Claim claim(*this, names);
  const std::shared_ptr<const TablesSnapshot> now = snapshot();

  std::map<QualifiedName, std::optional<TableId>> owners;  // Who has each name after the renames so far.
  for (const QualifiedName& name : names) {
    now->require_database(name.database);
    owners[name] = now->find(name) ? std::optional(id_of(*now, name)) : std::nullopt;
  }
  const auto require_owner = [&](const QualifiedName& name) {
    if (!owners[name]) throw Error(ErrorCode::UNKNOWN_TABLE, "Table {} does not exist.", name.text());
  };
  for (const auto& [from, to] : renames) {
    require_owner(from);
    if (exchange) require_owner(to);
    if (!exchange && owners[to]) fail_existing_table(to);
    std::swap(owners[from], owners[to]);
    std::swap(owners[inner_of(from)], owners[inner_of(to)]);
  }

  Transaction record;
  for (const auto& [name, id] : owners) {
    if (id) record.rename_table(*id, name.database, name.table);
  }
  commit_with_drops(record, {}, context);
}

}  // namespace varve
