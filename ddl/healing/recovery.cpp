#include "ddl/healing/recovery.h"

#include <algorithm>
#include <set>

#include "core/log.h"
#include "query/engines/engines.h"
#include "query/table/reserved_names.h"
#include "query/table/tables.h"
#include "replication/engine/replica_identity.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"

namespace varve {
namespace {

bool has_own_rows(const TableDefinition& table) { return !table.query && table.engine.name != "Distributed"; }

using Kind = MirrorItem::Kind;

constexpr size_t kIdDigitsInName = 8;

std::string hash_in(const ItemHashes& hashes, const std::string& key) {
  const auto found = hashes.find(key);
  return found == hashes.end() ? "" : found->second;
}

TableId table_id(const MirrorItem& item) {
  if (const std::optional<TableId> id = TableId::parse(item.id)) return *id;
  throw Error(ErrorCode::CORRUPTED_DATA, "The mirror of this node's catalog has the malformed table id {}.", item.id);
}

bool has_engine(const MirrorItem& database) {
  const ast::Statement statement = parse_statement(database.content);
  const auto* create = statement.as<ast::CreateDatabase>();
  return !create || create->engine.name != "Atomic";
}

// Builds the record. Deciding only: it changes nothing.
class Recovery {
 public:
  Recovery(const LostChanges& changes, const Catalog& catalog, const CatalogSnapshot& now)
      : catalog_(catalog), now_(now) {
    note_what_stays(changes);
    for_each(changes.changed, Kind::database, &Recovery::bring_database);
    for_each(changes.dropped, Kind::table, &Recovery::drop_table);
    for_each(changes.changed, Kind::table, &Recovery::bring_table);
    for_each(changes.dropped, Kind::database, &Recovery::drop_database);
    for_each(changes.changed, Kind::statement, &Recovery::bring_statement);
  }

  Transaction record;
  std::vector<QualifiedName> leaving;  // Replicas that may have registered again since the start.
  std::vector<std::string> warnings;
  size_t created_tables = 0;

 private:
  void for_each(const std::vector<MirrorItem>& items, Kind kind, void (Recovery::*act)(const MirrorItem&)) {
    for (const MirrorItem& item : items) {
      if (item.kind == kind) (this->*act)(item);
    }
  }

  void note_what_stays(const LostChanges& changes) {
    std::set<std::string> moving;
    std::set<std::string> dropped;
    for (const MirrorItem& item : changes.changed) {
      if (item.kind == Kind::table) moving.insert(item.id);
      if (!item.replica.empty()) returning_replicas_.insert(item.replica);
    }
    for (const MirrorItem& item : changes.dropped) {
      if (item.kind == Kind::table) dropped.insert(item.id);
    }
    for (const auto& [name, database] : *now_.databases) databases_.insert(name);
    for (const TableStatePtr& table : now_.tables) {
      if (dropped.contains(table->id.text())) continue;
      if (!moving.contains(table->id.text())) names_.insert({table->database, table->name});
      const std::string identity = stored_identity(catalog_, table->id);
      if (!identity.empty()) replica_paths_.insert(ReplicaIdentity::parse(identity).path());
    }
  }

  void bring_database(const MirrorItem& item) {
    if (databases_.contains(item.id)) return;
    if (has_engine(item)) {
      warnings.push_back(
          fmt::format("The database {} is not restored, because ZooKeeper keeps no password. Create it "
                      "again.",
                      item.id));
      return;
    }
    databases_.insert(item.id);
    record.create_database(item.id, item.content);
  }

  void drop_database(const MirrorItem& item) {
    const auto first = names_.lower_bound({item.id, ""});
    const bool is_used = first != names_.end() && first->database == item.id;
    if (!is_used && item.id != kDefaultDatabase && !has_engine(item)) record.drop_database(item.id);
  }

  void drop_table(const MirrorItem& item) {
    const TableStatePtr table = now_.find_table(table_id(item));
    if (!table) return;
    const QualifiedName name{table->database, table->name};
    if (item.replica.empty() && !table->parts.empty()) {
      const QualifiedName aside{std::string(kDefaultDatabase), set_aside_name(*table, "dropped")};
      record.rename_table(table->id, aside.database, std::string(kDetachedPrefix) + aside.table);
      warnings.push_back(
          fmt::format("Table {} was dropped after this data folder was copied. Its rows are set aside: "
                      "ATTACH TABLE {} shows them.",
                      name.text(), aside.text()));
      return;
    }
    if (!item.replica.empty() && !returning_replicas_.contains(item.replica)) leaving.push_back(name);
    record.drop_table(table->id);
  }

  // A table that was made here since then keeps its name.
  QualifiedName claim_name(const MirrorItem& item) {
    if (databases_.insert(item.database).second) {
      record.create_database(item.database, now_.find_database(kDefaultDatabase)->definition);
    }
    QualifiedName wanted{item.database, item.name};
    if (names_.insert(wanted).second) return wanted;
    QualifiedName other{item.database, fmt::format("{}_restored_{}", item.name, item.id.substr(0, kIdDigitsInName))};
    warnings.push_back(
        fmt::format("Another table now has the name {}, so the earlier one is {}.", wanted.text(), other.text()));
    names_.insert(other);
    return other;
  }

  void bring_table(const MirrorItem& item) {
    if (const TableStatePtr table = now_.find_table(table_id(item))) return update_table(item, *table);
    const bool is_made_again = item.replica.empty()
                                   ? names_.contains({item.database, item.name})
                                   : !replica_paths_.insert(ReplicaIdentity::parse(item.replica).path()).second;
    if (is_made_again) return;

    const QualifiedName name = claim_name(item);
    record.create_table(table_id(item), name.database, name.table, item.content);
    ++created_tables;
    if (!item.replica.empty()) {
      store_empty_replica(table_id(item), ReplicaIdentity::parse(item.replica), item.content, record);
    } else if (has_own_rows(definition_from_text(item.content))) {
      warnings.push_back(fmt::format("Table {} is not replicated, so it is back without its rows.", name.text()));
    }
  }

  // A replicated table takes its definition from its log.
  void update_table(const MirrorItem& item, const TableState& table) {
    const QualifiedName name = claim_name(item);
    if (name != QualifiedName{table.database, table.name}) record.rename_table(table.id, name.database, name.table);
    if (!item.replica.empty()) return;
    const TableDefinition own = definition_from_text(*table.definition);
    const TableDefinition mirrored = definition_from_text(item.content);
    if (mirrored.version <= own.version) return;
    if (table.parts.empty() || mirrored.layout_version == own.layout_version) {
      return record.set_definition(table.id, item.content);
    }
    warnings.push_back(
        fmt::format("Table {} is not replicated, and has rows from before a change of type. It keeps "
                    "its older columns: run its ALTERs again.",
                    name.text()));
  }

  void bring_statement(const MirrorItem& item) { record.put(kServerScope, item.id, item.content); }

  const Catalog& catalog_;
  const CatalogSnapshot& now_;
  std::set<std::string> databases_;
  std::set<QualifiedName> names_;  // As they will be.
  std::set<std::string> replica_paths_;
  std::set<std::string> returning_replicas_;
};

}  // namespace

LostKeys find_lost_keys(const ItemHashes& local, const ItemHashes& recorded, const ItemHashes& mirrored) {
  LostKeys keys;
  for (const auto& [key, hash] : mirrored) {
    const std::string own = hash_in(local, key);
    if (own != hash && (!recorded.contains(key) || own == recorded.at(key))) keys.changed.push_back(key);
  }
  for (const auto& [key, hash] : local) {
    if (!mirrored.contains(key) && hash == hash_in(recorded, key)) keys.dropped.push_back(key);
  }
  return keys;
}

void redo_lost_changes(const LostChanges& changes, const Transaction& record, Tables& tables,
                       const EngineResources& resources) {
  Execution execution(resources.pool, 1);
  const QueryContext context(tables, execution, {}, {});
  context.snapshot->require_database(kDefaultDatabase);
  Recovery recovery(changes, tables.catalog(), context.snapshot->catalog());
  // They stay withdrawn if the commit fails, since it is tried again.
  Transaction farewells;
  for (const QualifiedName& name : recovery.leaving) context.snapshot->get(name)->on_drop(farewells, context);
  farewells.add(recovery.record);
  farewells.add(record);
  tables.restore(farewells);

  if (changes.changed.empty() && changes.dropped.empty()) return;
  log::warning(
      "This data folder is new, or older than its node's catalog in ZooKeeper, and was brought up to that. "
      "{} tables are back. Plain tables lack the rows that were written since.",
      recovery.created_tables);
  for (const std::string& warning : recovery.warnings) log::warning("{}", warning);
}

std::string set_aside_name(const TableState& table, std::string_view reason) {
  const std::string plain = table.name.substr(std::min(table.name.find_first_not_of('.'), table.name.size()));
  return fmt::format("{}_{}_{}", plain, reason, table.id.text().substr(0, kIdDigitsInName));
}

}  // namespace varve
