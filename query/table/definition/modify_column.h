// query/table/definition/modify_column.h: what MODIFY COLUMN and MODIFY ORDER BY make of the part of a definition that
// they name.
#pragma once

#include "query/table/definition/definition.h"

namespace varve {

// Throws NOT_FOUND_COLUMN_IN_BLOCK, which is ClickHouse's code for an ALTER, with a suggestion.
const TableColumn& column_to_alter(const TableDefinition& definition, const std::string& name);

// For MODIFY COLUMN, also with REMOVE. What the command does not mention stays.
void modify_properties(TableColumn& column, const ast::AlterCommand& command);

// The primary key stays what it was.
void modify_order_by(ast::Engine& engine, const ast::ExpressionPtr& key);

}  // namespace varve
