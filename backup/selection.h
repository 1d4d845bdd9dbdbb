// backup/selection.h: which databases and tables a statement means, and what AS makes of their names and definitions.
// BACKUP chooses among those of the server, and RESTORE among those of a backup. Pure.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "query/table/tables.h"
#include "sql/ast/statement.h"

namespace varve::backup {

using Inventory = std::map<std::string, std::set<std::string>>;  // The names of the tables in each database.
using Definitions = std::map<QualifiedName, TableDefinition>;

class Selection {
 public:
  struct Choice {
    QualifiedName new_name;
    std::vector<ast::Partition> partitions;  // Empty for all.
  };

  // Must throw. The table's name is empty if it is the database that the inventory lacks.
  using OnMissing = std::function<void(const QualifiedName&)>;

  // The elements are a Request's. A view's inner table goes where the view goes.
  Selection(std::span<const ast::Backup::Element> elements, const Inventory& inventory, const OnMissing& on_missing);

  // These are by the old names. The databases are those that were chosen as a whole, each with its new name.
  const std::map<std::string, std::string>& databases() const { return databases_; }
  const std::map<QualifiedName, Choice>& tables() const { return tables_; }

  QualifiedName new_name(const QualifiedName& name) const;  // Of any table, chosen or not.

  // Makes the definitions of the chosen tables refer to the new names. A replicated table whose name changes gets a
  // path of its own in ZooKeeper, and it lists only the views that were chosen with it.
  void adapt(Definitions& definitions, const QueryContext& context) const;

 private:
  void add_database(const std::string& name, const std::string& new_name, const ast::Backup::Element& element,
                    const Inventory& inventory);
  void add_table(const QualifiedName& name, Choice choice, const Inventory& inventory);

  std::map<std::string, std::string> databases_;
  std::map<QualifiedName, Choice> tables_;
  std::set<QualifiedName> new_names_;
};

// The ids of the chosen partitions; nothing for all. Throws if the engine has no partitions.
std::optional<std::set<std::string>> chosen_partitions(const Selection::Choice& choice,
                                                       const TableDefinition& definition, const QueryContext& context);

}  // namespace varve::backup
