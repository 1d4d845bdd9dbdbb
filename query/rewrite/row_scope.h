// query/rewrite/row_scope.h: what a column's name means between two commands of an ALTER, as slots of a RowEdit.
#pragma once

#include <map>
#include <vector>

#include "expr/expression.h"
#include "query/table/context.h"
#include "query/table/definition/definition.h"

namespace varve {

class RowScope {
 public:
  // `table` may qualify a column's name. `context` must outlive the scope.
  RowScope(TableDefinition definition, ast::TableName table, Columns virtual_columns, const QueryContext& context);

  const TableDefinition& definition() const { return definition_; }

  // A stored column keeps its slot for as long as it keeps its id. Others get new ones.
  void redefine(TableDefinition definition);
  ColumnId slot_of(const TableColumn& stored) const { return slots_.at(stored.id); }
  std::vector<ColumnId> stored_slots() const;

  ExpressionPtr value_of(const TableColumn& column) const;    // Its slot, or else its expression.
  ExpressionPtr default_of(const TableColumn& column) const;  // In the column's type.

  // Binds expressions as a SELECT from the table would, and so runs their subqueries. They share their aliases.
  Expressions bind(const ast::Expressions& written, std::string_view clause) const;

 private:
  void number_new_columns();

  TableDefinition definition_;
  const ast::TableName table_;
  const Columns virtual_columns_;
  const QueryContext& context_;
  std::map<uint32_t, ColumnId> slots_;  // By column id.
  ColumnId next_slot_ = 0;
  ColumnId first_virtual_slot_ = 0;
  mutable std::map<uint32_t, ExpressionPtr> computed_;  // The values of columns that are not stored.
};

}  // namespace varve
