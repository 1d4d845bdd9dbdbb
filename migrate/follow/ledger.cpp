#include "migrate/follow/ledger.h"

#include "core/log.h"
#include "core/text/strings.h"
#include "query/table/reserved_names.h"

namespace varve::follow {
namespace {

constexpr std::string_view kStateKey = "state";
constexpr std::string_view kPasswordKey = "password 1";  // With the version of its form, which is the bare text.
constexpr std::string_view kTablePrefix = "table/";
constexpr std::string_view kProgressKey = "mysql/copy";
constexpr std::chrono::seconds kLongestUnwritten{5};

std::string stored_name(const std::string& name, const FollowedTable& table) {
  return table.phase == Phase::following ? name : std::string(kArrivingPrefix) + name;
}

}  // namespace

std::string Ledger::key(std::string_view suffix) const {
  return fmt::format("mysql/{}/{}", backquote(database_), suffix);
}

void Ledger::load() {
  const Catalog& catalog = tables_.catalog();
  const std::optional<CatalogEntry> stored = catalog.entry(kServerScope, key(kStateKey));
  State state = stored ? state_from_bytes(stored->value) : State();
  const std::string prefix = key(kTablePrefix);
  for (const auto& [entry_key, entry] : catalog.entries(kServerScope, prefix)) {
    FollowedTable table = table_from_bytes(entry.value);
    if (const TableStatePtr found = catalog.snapshot()->find_table(table.id)) {
      table.definition = std::make_shared<TableDefinition>(definition_from_text(*found->definition));
    }
    state.set(entry_key.substr(prefix.size()),
              table.has_rows() && !table.definition ? FollowedTable() : std::move(table));
  }
  written_position_ = state.position;
  const std::lock_guard lock(mutex_);
  state_ = std::make_shared<State>(std::move(state));
}

std::shared_ptr<const State> Ledger::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Ledger::commit(const State& next, const Transaction& rows, const std::string& definition) {
  const std::shared_ptr<const State> before = state();
  const auto now = std::chrono::steady_clock::now();
  const bool tables_change = next.tables != before->tables || !definition.empty();
  if (tables_change || !rows.empty() || next.is_paused != before->is_paused || next.server != before->server ||
      next.file.name != before->file.name || next.needs_listing != before->needs_listing ||
      (next.position != written_position_ && now - written_at_ > kLongestUnwritten)) {
    Transaction record = rows;
    if (tables_change) {
      arrange_tables(*before, next, !definition.empty(), record);
      write_tables(*before, next, record);
    }
    if (!definition.empty()) {
      record.drop_database(database_);
      record.create_database(database_, definition);
    }
    record.put(kServerScope, key(kStateKey), to_bytes(next));
    tables_.commit_for_database(record);
    written_position_ = next.position;
    written_at_ = now;
    if (tables_change) log_changes(*before, next);
  }
  const std::lock_guard lock(mutex_);
  state_ = std::make_shared<State>(next);
}

// A renamed table is listed only at the end of the record, so the database can be made anew in between.
void Ledger::arrange_tables(const State& before, const State& next, bool renames_all, Transaction& record) const {
  const CatalogSnapshotPtr catalog = tables_.catalog().snapshot();
  std::map<TableId, DefinitionPtr> old_definitions;
  for (const auto& [name, table] : before.tables) old_definitions[table->id] = table->definition;
  std::set<TableId> kept;
  for (const auto& [name, table] : next.tables) {
    if (!table->has_rows()) continue;
    kept.insert(table->id);
    const TableStatePtr stored = catalog->find_table(table->id);
    const std::string wanted = stored_name(name, *table);
    if (!stored) {
      record.create_table(table->id, database_, wanted, definition_to_text(*table->definition));
      continue;
    }
    if (renames_all || stored->database != database_ || stored->name != wanted)
      record.rename_table(table->id, database_, wanted);
    if (old_definitions[table->id] != table->definition)
      record.set_definition(table->id, definition_to_text(*table->definition));
  }
  for (const auto& [name, id] : catalog->find_database(database_)->tables) {
    if (kept.contains(id)) continue;
    if (old_definitions.contains(id)) {
      record.drop_table(id);
    } else if (renames_all) {
      record.rename_table(id, database_, name);  // Recovery has put it here.
    }
  }
}

void Ledger::write_tables(const State& before, const State& next, Transaction& record) const {
  for (const auto& [name, table] : before.tables) {
    if (!next.find(name)) record.erase(kServerScope, key(kTablePrefix) + name);
  }
  for (const auto& [name, table] : next.tables) {
    if (before.find(name) != table.get()) record.put(kServerScope, key(kTablePrefix) + name, to_bytes(*table));
  }
}

void Ledger::log_changes(const State& before, const State& next) const {
  for (const auto& [name, table] : next.tables) {
    const FollowedTable* old = before.find(name);
    if (old && old->phase == table->phase) continue;
    const std::string title = QualifiedName{database_, name}.text();
    if (table->phase == Phase::refused) log::warning("{} is not followed. {}", title, table->note);
    if (table->phase == Phase::waiting && !table->note.empty())
      log::warning("{} is copied again. {}", title, table->note);
    if (table->phase == Phase::following) log::info("{} now follows its source.", title);
  }
}

void Ledger::write_first_state(const State& state, Transaction& record) const {
  write_tables({}, state, record);
  record.put(kServerScope, key(kStateKey), to_bytes(state));
}

void Ledger::erase(Transaction& record) const {
  for (const auto& [name, entry] : tables_.catalog().entries(kServerScope, key(""))) record.erase(kServerScope, name);
}

std::string Ledger::password() const {
  const std::optional<CatalogEntry> stored = tables_.catalog().entry(kServerScope, key(kPasswordKey));
  return stored ? stored->value : "";
}

void Ledger::write_password(const std::string& password, Transaction& record) const {
  record.put(kServerScope, key(kPasswordKey), password);
}

CopyProgress Ledger::progress(TableId table) const {
  const std::optional<CatalogEntry> stored = tables_.catalog().entry(table, kProgressKey);
  return stored ? progress_from_bytes(stored->value) : CopyProgress();
}

void Ledger::write_progress(TableId table, const CopyProgress& progress, Transaction& record) {
  record.put(table, std::string(kProgressKey), to_bytes(progress));
}

std::string Ledger::error(TableId scope) const {
  const std::lock_guard lock(mutex_);
  const auto found = errors_.find(scope);
  return found == errors_.end() ? "" : found->second;
}

void Ledger::set_error(TableId scope, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (message.empty()) {
    errors_.erase(scope);
  } else if (std::exchange(errors_[scope], message) != message) {
    log::warning("The follower of {} will try again. {}", backquote_if_needed(database_), message);
  }
}

void Ledger::clear_errors() {
  const std::lock_guard lock(mutex_);
  errors_.clear();
}

}  // namespace varve::follow
