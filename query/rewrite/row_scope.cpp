#include "query/rewrite/row_scope.h"

#include "query/analyzer/names/scope.h"
#include "query/table/definition/column_rules.h"
#include "storage/overlay/row_edit.h"

namespace varve {
namespace {

bool is_table_column(const Expression& node) { return node.is_column() && node.column_id() < kFirstLambdaParameter; }

}  // namespace

RowScope::RowScope(TableDefinition definition, ast::TableName table, Columns virtual_columns,
                   const QueryContext& context)
    : definition_(std::move(definition)),
      table_(std::move(table)),
      virtual_columns_(std::move(virtual_columns)),
      context_(context) {
  number_new_columns();
  first_virtual_slot_ = next_slot_;
  next_slot_ += kVirtualSlots;
}

void RowScope::redefine(TableDefinition definition) {
  definition_ = std::move(definition);
  computed_.clear();
  number_new_columns();
}

void RowScope::number_new_columns() {
  for (const TableColumn& column : definition_.columns) {
    if (column.is_stored() && slots_.try_emplace(column.id, next_slot_).second) ++next_slot_;
  }
}

std::vector<ColumnId> RowScope::stored_slots() const {
  std::vector<ColumnId> slots;
  for (const TableColumn& column : definition_.columns) {
    if (column.is_stored()) slots.push_back(slot_of(column));
  }
  return slots;
}

ExpressionPtr RowScope::value_of(const TableColumn& column) const {
  if (column.is_stored()) return make_column(slot_of(column), column.type, column.name);
  ExpressionPtr& value = computed_[column.id];
  if (!value) value = default_of(column);
  return value;
}

ExpressionPtr RowScope::default_of(const TableColumn& column) const {
  const ExpressionPtr by_position = bind_default(column, definition_.all_columns(), context_.functions);
  return substitute(by_position, [&](const ExpressionPtr& node) {
    return is_table_column(*node) ? value_of(definition_.columns[node->column_id()]) : nullptr;
  });
}

Expressions RowScope::bind(const ast::Expressions& written, std::string_view clause) const {
  analyzer::Analysis analysis(analyzer::Analysis::Purpose::run);
  std::vector<analyzer::SourceColumn> offered;
  std::map<ColumnId, ExpressionPtr> meanings;
  const auto offer = [&](const std::string& name, ExpressionPtr meaning) {
    offered.push_back({name, analysis.columns.make(meaning->type(), name)});
    meanings[offered.back().value->column_id()] = std::move(meaning);
  };
  for (const TableColumn& column : definition_.columns) {
    if (column.default_kind != ast::DefaultKind::ephemeral) offer(column.name, value_of(column));
  }
  for (size_t i = 0; i < std::min(kVirtualSlots, virtual_columns_.size()); ++i) {
    const auto& [name, type] = virtual_columns_[i];
    if (!definition_.find_column(name)) offer(name, make_column(first_virtual_slot_ + i, type, name));
  }

  const auto context = std::make_shared<QueryContext>(context_);
  context->renew_snapshot();  // The statement may have waited for another to finish.
  analyzer::Scope scope({analysis, context});
  scope.declare_all({.columns = written});
  scope.set_columns({{{table_.database, table_.table}}, std::move(offered)});

  Expressions bound;
  for (const ast::ExpressionPtr& node : written) {
    const ExpressionPtr value = scope.bind(node);
    scope.deferred().require_none_in(value, clause, ErrorCode::UNEXPECTED_EXPRESSION);
    bound.push_back(substitute(value, [&](const ExpressionPtr& inner) {
      return is_table_column(*inner) ? meanings.at(inner->column_id()) : nullptr;
    }));
  }
  return bound;
}

}  // namespace varve
