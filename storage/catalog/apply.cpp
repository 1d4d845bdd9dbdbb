#include "storage/catalog/apply.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

using Change = Transaction::Change;
using Kind = Change::Kind;
using PartIterator = std::vector<ActivePart>::iterator;

// Copies a table, or the names, the first time that a change touches them.
class SnapshotEditor {
 public:
  explicit SnapshotEditor(CatalogSnapshot base) : snapshot_(std::move(base)) {}

  void apply(const Change& change) {
    switch (change.kind) {
      case Kind::create_database: return create_database(change);
      case Kind::drop_database: return drop_database(change.database);
      case Kind::create_table: return create_table(change);
      case Kind::drop_table: return drop_table(edit(change.table));
      case Kind::rename_table: return rename(edit(change.table), change);
      case Kind::set_definition: edit(change.table).definition = std::make_shared<std::string>(change.text); return;
      case Kind::set_next_block: edit(change.table).next_block = change.part.min_block; return;
      case Kind::add_part: return add_part(edit(change.table), {change.part, change.file});
      case Kind::append_part: return append_part(edit(change.table), change);
      case Kind::remove_part: return remove_part(edit(change.table), change.part);
      case Kind::remove_all_parts: return remove_all_parts(edit(change.table));
      case Kind::keep_parts: return result_.kept_tables.push_back(**position(change.table));
      case Kind::put:
      case Kind::erase:
        if (change.table != kServerScope) position(change.table);
        return;
      case Kind::retire_file:
      case Kind::carry_file: return;
    }
    VARVE_UNREACHABLE();
  }

  AppliedTransaction finish() {
    for (const TableId id : unlisted_) list(edit(id));
    result_.snapshot = std::make_shared<CatalogSnapshot>(std::move(snapshot_));
    return std::move(result_);
  }

 private:
  DatabaseStates& databases() {
    if (!databases_) snapshot_.databases = databases_ = std::make_shared<DatabaseStates>(*snapshot_.databases);
    return *databases_;
  }

  DatabaseState& database(const std::string& name) {
    const auto found = databases().find(name);
    if (found == databases().end()) {
      throw Error(ErrorCode::UNKNOWN_DATABASE, "Database {} does not exist.", backquote_if_needed(name));
    }
    return found->second;
  }

  std::vector<TableStatePtr>::iterator position(TableId id) {
    const auto found = std::ranges::lower_bound(snapshot_.tables, id, {}, &TableState::id);
    if (found == snapshot_.tables.end() || (*found)->id != id) {
      throw Error(ErrorCode::TABLE_IS_DROPPED, "The table was dropped while the statement ran. Nothing was changed.");
    }
    return found;
  }

  TableState& edit(TableId id) {
    TableStatePtr& shared = *position(id);
    std::shared_ptr<TableState>& copy = edited_[id];
    if (!copy) shared = copy = std::make_shared<TableState>(*shared);
    return *copy;
  }

  void create_database(const Change& change) {
    if (!databases().try_emplace(change.database, DatabaseState{.definition = change.text}).second) {
      throw Error(ErrorCode::DATABASE_ALREADY_EXISTS, "Database {} already exists.",
                  backquote_if_needed(change.database));
    }
  }

  void drop_database(const std::string& name) {
    VARVE_ASSERT(database(name).tables.empty());
    databases().erase(name);
  }

  void create_table(const Change& change) {
    VARVE_ASSERT(change.table != kServerScope && !snapshot_.find_table(change.table));
    auto table = std::make_shared<TableState>(TableState{.id = change.table,
                                                         .database = change.database,
                                                         .name = change.name,
                                                         .definition = std::make_shared<std::string>(change.text)});
    snapshot_.tables.insert(std::ranges::lower_bound(snapshot_.tables, table->id, {}, &TableState::id), table);
    unlisted_.insert(table->id);
    edited_[change.table] = std::move(table);
  }

  void drop_table(TableState& table) {
    const TableId id = table.id;
    remove_all_parts(table);
    unlist(table);
    unlisted_.erase(id);
    snapshot_.tables.erase(position(id));
    edited_.erase(id);
  }

  void rename(TableState& table, const Change& change) {
    unlist(table);
    table.database = change.database;
    table.name = change.name;
  }

  void unlist(const TableState& table) {
    if (unlisted_.insert(table.id).second) database(table.database).tables.erase(table.name);
  }

  void list(const TableState& table) {
    if (!database(table.database).tables.try_emplace(table.name, table.id).second) {
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {}.{} already exists.", backquote_if_needed(table.database),
                  backquote_if_needed(table.name));
    }
  }

  void add_part(TableState& table, ActivePart part) {
    const PartName& name = part.name;
    const ActivePart* covering = table.find_covering(name);
    if (covering && covering->name != name) return;

    const auto first = std::partition_point(table.parts.begin(), table.parts.end(), [&](const ActivePart& active) {
      return std::tie(active.name.partition, active.name.max_block) < std::tie(name.partition, name.min_block);
    });
    auto last = first;
    for (; last != table.parts.end() && name.overlaps(last->name); ++last) VARVE_ASSERT(name.covers(last->name));

    table.next_block = std::max(table.next_block, name.max_block + 1);
    result_.added_files.push_back(part.file);
    table.parts.insert(remove_parts(table, first, last), std::move(part));
  }

  void append_part(TableState& table, const Change& change) {
    add_part(table, {{change.part.partition, table.next_block, table.next_block, 0}, change.file});
  }

  void remove_part(TableState& table, const PartName& name) {
    const auto found = std::ranges::lower_bound(table.parts, name, {}, &ActivePart::name);
    if (found == table.parts.end() || found->name != name) {
      throw Error(ErrorCode::NO_SUCH_DATA_PART, "Table {} has no part {}.", backquote_if_needed(table.name),
                  name.text());
    }
    remove_parts(table, found, found + 1);
  }

  void remove_all_parts(TableState& table) { remove_parts(table, table.parts.begin(), table.parts.end()); }

  PartIterator remove_parts(TableState& table, PartIterator first, PartIterator last) {
    for (auto part = first; part != last; ++part) result_.removed_files.push_back(part->file);
    return table.parts.erase(first, last);
  }

  CatalogSnapshot snapshot_;
  std::shared_ptr<DatabaseStates> databases_;
  std::map<TableId, std::shared_ptr<TableState>> edited_;
  std::set<TableId> unlisted_;  // New and renamed tables, which take their names only at the end.
  AppliedTransaction result_;
};

}  // namespace

AppliedTransaction apply_transaction(const CatalogSnapshot& base, const Transaction& transaction) {
  SnapshotEditor editor(base);
  for (const Change& change : transaction.changes()) editor.apply(change);
  return editor.finish();
}

}  // namespace varve
