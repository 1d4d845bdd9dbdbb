// query/table/tables.h: a server's databases and tables as live objects, on top of its catalog.
//
// Every change is one record of the journal, together with the context's ddl_record. A table that fails to load stays
// listed, can be dropped, and answers everything else with the reason. A view's inner table is dropped and renamed with
// it.
//
// Thread-safe. Changes look at the present state, not at the context's snapshot, and leave that snapshot as it was.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "query/table/engine_registry.h"
#include "query/table/view_gate.h"

namespace varve {

class FileAccess;

inline constexpr std::string_view kSystemDatabase = "system";
inline constexpr std::string_view kDefaultDatabase = "default";
inline constexpr std::array<std::string_view, 2> kInformationSchemas = {"INFORMATION_SCHEMA", "information_schema"};

// Whether the server itself makes that database's tables. A stored database with an information schema's name wins.
bool is_builtin_database(const CatalogSnapshot& catalog, std::string_view database);

struct QualifiedName {
  std::string database;
  std::string table;

  std::string text() const;  // db.table, in backquotes where needed.
  auto operator<=>(const QualifiedName&) const = default;
};

struct NamedTable {
  QualifiedName name;
  TablePtr table;
  TableStatePtr state;  // Null for a system table.
};

// Never changes.
class TablesSnapshot {
 public:
  struct Objects {
    std::map<TableId, TablePtr> stored;
    std::map<QualifiedName, TablePtr> builtin;
    std::set<TableId> materialized_views;
    std::map<std::string, std::shared_ptr<Database>, std::less<>> databases;  // Those that have an engine.

    void set(TableId id, TablePtr table);  // Null removes it.
  };

  TablesSnapshot(CatalogSnapshotPtr catalog, std::shared_ptr<const Objects> objects);

  const CatalogSnapshot& catalog() const { return *catalog_; }

  std::vector<std::string> databases() const;  // Sorted, with the built-in ones.
  bool has_database(std::string_view database) const;
  void require_database(std::string_view database) const;  // Throws UNKNOWN_DATABASE, with a suggestion.

  std::shared_ptr<Database> engine_of(std::string_view database) const;  // Null for an ordinary database.

  // Sorted by name. Detached and temporary tables are hidden.
  enum class Hidden { left_out, included };
  std::vector<NamedTable> tables(std::string_view database, Hidden hidden = Hidden::left_out) const;
  std::vector<NamedTable> all_tables(Hidden hidden = Hidden::left_out) const;
  std::vector<NamedTable> materialized_views() const;  // With the detached ones.

  // The same, but with only these parts in one table.
  std::shared_ptr<const TablesSnapshot> with_parts(TableId table, std::vector<ActivePart> parts) const;

  TablePtr find(const QualifiedName& name) const;  // Null if there is none.
  TablePtr get(const QualifiedName& name) const;   // Throws UNKNOWN_DATABASE or UNKNOWN_TABLE, with a suggestion.

 private:
  CatalogSnapshotPtr catalog_;
  std::shared_ptr<const Objects> objects_;
};

struct TableRename {
  QualifiedName from;
  QualifiedName to;
};

class Tables {
 public:
  // Opens and starts every table of `catalog`, and in a new one creates the default database. Both outlive it.
  Tables(Catalog& catalog, const EngineRegistry& engines);
  ~Tables();  // Stops every table.

  Catalog& catalog() const { return catalog_; }
  const EngineRegistry& engines() const { return engines_; }
  std::shared_ptr<const TablesSnapshot> snapshot() const;
  ViewGate& view_gate() { return view_gate_; }

  void attach_system_table(std::string name, TablePtr table);
  void attach_builtin_table(QualifiedName name, TablePtr table);

  // Where statements may read and write files. Set before the first statement; null allows none.
  void set_file_access(std::shared_ptr<const FileAccess> access) { file_access_ = std::move(access); }
  const FileAccess* file_access() const { return file_access_.get(); }

  // Adds to the record that creates or drops a table, while no other statement can take its name. It may throw.
  using Rider = std::function<void(TableId table, Transaction& record)>;

  // Those that return a bool return false if IF EXISTS or IF NOT EXISTS left nothing to do.
  bool create_database(const ast::CreateDatabase& create, const QueryContext& context);
  bool drop_database(const std::string& name, bool if_exists, const QueryContext& context,
                     const Rider& before_drop = {});  // With its tables.
  void rename_database(const std::string& from, const std::string& to, const QueryContext& context);

  bool create_table(const QualifiedName& name, TableDefinition definition, ast::CreateTable::Mode mode,
                    const QueryContext& context, const Rider& after_create = {});
  bool drop_tables(const std::vector<QualifiedName>& names, bool if_exists, const QueryContext& context,
                   const Rider& before_drop = {});

  // For a table that no statement can name any more. Never throws, since the next start drops what is left.
  void drop_temporary_table(const QualifiedName& name);

  // One after another, as in RENAME a TO tmp, b TO a, tmp TO b. With `exchange`, each pair swaps its names.
  void rename_tables(const std::vector<TableRename>& renames, bool exchange, const QueryContext& context);

  // For a Database, which alone changes its tables. Opens those that `record` creates, and stops those that it drops.
  void commit_for_database(const Transaction& record, Durability durability = Durability::synced);

  // For recovery. Commits `record` without asking any table, stops those that it drops, and then loads those that it
  // creates as the server's start would.
  void restore(const Transaction& record);

 private:
  class Claim;

  void open_databases();
  void set_database(const std::string& name, std::shared_ptr<Database> database);  // Null removes it.

  TablePtr load(const TableState& state);
  void create_default_database();
  void commit_with_drops(const Transaction& record, const std::vector<TableId>& dropped, const QueryContext& context,
                         const Rider& before_drop = {});
  void set_object(TableId id, TablePtr table);

  Catalog& catalog_;
  const EngineRegistry& engines_;
  ViewGate view_gate_;
  std::shared_ptr<const FileAccess> file_access_;
  mutable std::mutex mutex_;
  std::shared_ptr<const TablesSnapshot::Objects> objects_;  // Has an object for every table of the catalog.
  std::condition_variable claim_released_;
  std::set<QualifiedName> claimed_;  // Names that a statement is changing. An empty table name is the whole database.
};

}  // namespace varve
