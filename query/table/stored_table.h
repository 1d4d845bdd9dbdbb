// query/table/stored_table.h: the base of every table that CREATE makes and the catalog lists.
#pragma once

#include <mutex>

#include "query/table/table.h"
#include "storage/catalog/catalog.h"

namespace varve {

class StoredTable : public Table {
 public:
  StoredTable(Catalog& catalog, TableId id) : catalog_(catalog), id_(id) {}

  TableId id() const { return id_; }
  Catalog& catalog() const { return catalog_; }

  // As the statement sees it, and as it is now. They throw TABLE_IS_DROPPED if it is not there.
  TableStatePtr state(const QueryContext& context) const;
  TableStatePtr current_state() const;

  DefinitionPtr definition(const QueryContext& context) const override;
  DefinitionPtr definition_of(const TableState& state) const;  // Parses it only when it has changed.

  // Commits a new definition and touches no data.
  void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) override;

 protected:
  // Throws if the engine cannot serve a table with this definition.
  virtual void check_definition(const TableDefinition& /*definition*/) const {}

 private:
  Catalog& catalog_;
  const TableId id_;
  std::mutex alter_mutex_;
  mutable std::mutex cache_mutex_;
  mutable std::shared_ptr<const std::string> cached_text_;
  mutable DefinitionPtr cached_definition_;
};

}  // namespace varve
