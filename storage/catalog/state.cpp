#include "storage/catalog/state.h"

#include "storage/catalog/kept_table.h"

namespace varve {

using Kind = Transaction::Change::Kind;

const CatalogState::Entries& CatalogState::entries(TableId scope) const {
  static const Entries kNone;
  const auto found = entries_.find(scope);
  return found == entries_.end() ? kNone : found->second;
}

void CatalogState::install(const Transaction& transaction, const AppliedTransaction& applied) {
  for (const DataFilePtr& file : applied.added_files) add_mention(file);
  for (const DataFilePtr& file : applied.removed_files) forget_mention(file);
  auto kept = applied.kept_tables.begin();
  for (const Transaction::Change& change : transaction.changes()) {
    change.kind == Kind::keep_parts ? keep(*kept++, change.name) : change_entries(change);
  }
  snapshot_ = applied.snapshot;
}

void CatalogState::keep(const TableState& table, const std::string& prefix) {
  Transaction changes;
  const Entries& all = entries(kServerScope);
  for (auto old = all.lower_bound(prefix); old != all.end() && old->first.starts_with(prefix); ++old) {
    changes.erase(kServerScope, old->first);
  }
  changes.add(keep_table(table, entries(table.id), prefix));
  for (const Transaction::Change& change : changes.changes()) change_entries(change);
}

void CatalogState::change_entries(const Transaction::Change& change) {
  if (change.kind == Kind::put) {
    CatalogEntry& entry = entries_[change.table][change.name];
    add_mention(change.file);
    forget_mention(entry.file);
    entry = {change.text, change.file};
  } else if (change.kind == Kind::erase) {
    if (const auto erased = entries_[change.table].extract(change.name)) forget_mention(erased.mapped().file);
  } else if (change.kind == Kind::drop_table) {
    for (const auto& [key, entry] : entries(change.table)) forget_mention(entry.file);
    entries_.erase(change.table);
  }
}

void CatalogState::add_mention(const DataFilePtr& file) {
  if (!file) return;
  for (const DataFilePtr& layer : file->layers()) ++layer->mentions_;
}

void CatalogState::forget_mention(const DataFilePtr& file) {
  if (!file) return;
  for (const DataFilePtr& layer : file->layers()) {
    if (--layer->mentions_ == 0) watch(layer);
  }
}

void CatalogState::release_unused_files() {
  for (const DataFilePtr& file : watched_) {
    if (file->mentions_ == 0 && file->must_stay_.exchange(false)) released_.push_back(file);
  }
  watched_.clear();
}

Transaction CatalogState::as_transaction() {
  Transaction all;
  for (const auto& [name, database] : *snapshot_->databases) all.create_database(name, database.definition);
  for (const TableStatePtr& table : snapshot_->tables) {
    all.create_table(table->id, table->database, table->name, *table->definition);
    for (const ActivePart& part : table->parts) all.add_part(table->id, part.name, part.file);
    all.add({.kind = Kind::set_next_block, .table = table->id, .part = {.min_block = table->next_block}});
  }
  for (const auto& [scope, entries] : entries_) {
    for (const auto& [key, entry] : entries) all.put(scope, key, entry.value, entry.file);
  }

  const auto retire = [&](const DataFilePtr& file) {
    if (file && file->mentions_ == 0) all.add({.kind = Kind::retire_file, .file = file});
  };
  std::erase_if(released_, [](const std::weak_ptr<DataFile>& file) { return file.expired(); });
  for (const std::weak_ptr<DataFile>& file : released_) retire(file.lock());
  for (const DataFilePtr& file : watched_) retire(file);
  return all;
}

}  // namespace varve
