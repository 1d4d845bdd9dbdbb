// What the commands of ALTER TABLE do to a definition. query/rewrite/ works out what that means for the rows.
#include <algorithm>

#include "core/text/strings.h"
#include "expr/binder.h"
#include "query/table/definition/clauses.h"
#include "query/table/definition/column_rules.h"
#include "query/table/definition/constraints.h"
#include "query/table/definition/modify_column.h"
#include "query/table/definition/nested.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Command = ast::AlterCommand;
using ColumnIterator = std::vector<TableColumn>::iterator;

ColumnIterator find_position(TableDefinition& definition, const TableColumn& column) {
  return definition.columns.begin() + (&column - definition.columns.data());
}

// The column that `command` names; null if it is missing and IF EXISTS allows that.
TableColumn* find_target(TableDefinition& definition, const Command& command) {
  const std::string& name = command.kind == Command::Kind::modify_column ? command.column.name : command.name;
  if (command.if_exists && !definition.find_column(name)) return nullptr;
  return &*find_position(definition, column_to_alter(definition, name));
}

void require_free_name(const TableDefinition& definition, const std::string& name) {
  if (!definition.find_column(name)) return;
  throw Error(ErrorCode::DUPLICATE_COLUMN, "The table already has a column {}.", backquote_if_needed(name));
}

void require_outside_keys(const ast::Engine& engine, const std::string& name) {
  ast::Expressions uses = engine.arguments;
  uses.insert(uses.end(), {engine.partition_by, engine.primary_key, engine.order_by, engine.sample_by});
  for (const ast::ExpressionPtr& use : uses) {
    if (!names_used(use).contains(name)) continue;
    throw Error(ErrorCode::ALTER_OF_COLUMN_IS_FORBIDDEN,
                "Column {} cannot be dropped or renamed, because the table's keys or engine use it in {}.",
                backquote_if_needed(name), to_sql(*use));
  }
}

// Whoever reads an old row, on any replica and at any time, must get the same value. So now() is computed here, once.
void fix_absent_value(TableColumn& column, const TableDefinition& definition, const FunctionContext& context) {
  if (!column.is_stored() || !column.default_value) return;
  const ExpressionPtr bound = bind_default(column, definition.all_columns(), context);
  const std::vector<ColumnId> inputs = columns_used(bound);
  const bool reads_stored =
      std::ranges::all_of(inputs, [&](ColumnId id) { return definition.columns[id].is_stored(); });
  if (bound->is_constant()) {
    column.absent_value = bound->value();
  } else if (inputs.empty()) {
    const ExpressionPtr constant = evaluate_constant(column.default_value, context);
    column.absent_value = cast_value(constant->value(), constant->type(), column.type, CastMode::checked);
  } else if (reads_stored && bound->volatility() == Volatility::none) {
    column.absent_expression = column.default_value;
  } else {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "Adding column {} is not implemented, because its value in old rows would not be fixed. A default that "
                "reads other columns may read only stored ones, and may not call a function such as now() or rand().",
                backquote_if_needed(column.name));
  }
}

// In old rows a new field of a Nested column has arrays of the same size as the others.
void fit_into_group(TableColumn& column, const TableDefinition& definition) {
  if (column.default_value) return;
  const auto id_at = [&](size_t position) { return definition.columns[position].id; };
  for (const std::vector<size_t>& group : nested_groups(definition.columns)) {
    if (group.size() == 1 || std::ranges::count(group, column.id, id_at) == 0) continue;
    column.absent_expression = nested_default(column, definition.columns[std::ranges::min(group, {}, id_at)]);
  }
}

// Where FIRST or AFTER puts a column.
ColumnIterator find_place(TableDefinition& definition, const Command& command) {
  if (!command.after.empty()) return find_position(definition, definition.column(command.after)) + 1;
  return command.first ? definition.columns.begin() : definition.columns.end();
}

void add_column(TableDefinition& definition, const Command& command, const FunctionContext& context) {
  if (command.if_exists && definition.find_column(command.column.name)) return;
  require_free_name(definition, command.column.name);
  TableColumn& column = *definition.columns.insert(find_place(definition, command), declare_column(command.column));
  column.id = definition.next_column_id++;
  check_columns(definition, context);
  fix_absent_value(column, definition, context);
  if (definition.engine.name != "Memory") fit_into_group(column, definition);
}

// To the parts, a column that starts or ceases to be stored is another column.
void modify_column(TableDefinition& definition, const Command& command, const FunctionContext& context) {
  TableColumn* column = find_target(definition, command);
  if (!column) return;
  const bool was_stored = column->is_stored();
  modify_properties(*column, command);
  check_columns(definition, context);
  if (column->is_stored() != was_stored) {
    require_outside_keys(definition.engine, column->name);
    column->id = definition.next_column_id++;
    column->absent_value.reset();
    column->absent_expression = nullptr;
    fix_absent_value(*column, definition, context);
  }
  if (!command.first && command.after.empty()) return;
  const auto from = find_position(definition, *column);
  const auto to = find_place(definition, command);
  to <= from ? std::rotate(to, from, from + 1) : std::rotate(from, from + 1, to);
}

void drop_column(TableDefinition& definition, const Command& command) {
  const TableColumn* column = find_target(definition, command);
  if (!column) return;
  for (const TableColumn& other : definition.columns) {
    if (!names_used(other.default_value).contains(column->name)) continue;
    throw Error(ErrorCode::ILLEGAL_COLUMN, "Column {} cannot be dropped, because the default of column {} reads it.",
                backquote_if_needed(column->name), backquote_if_needed(other.name));
  }
  require_outside_keys(definition.engine, column->name);
  require_outside_constraints(definition, column->name);
  definition.columns.erase(find_position(definition, *column));
  if (std::ranges::none_of(definition.columns, &TableColumn::is_ordinary)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A table's last column cannot be dropped. Use DROP TABLE or TRUNCATE.");
  }
}

void rename_column(TableDefinition& definition, const Command& command) {
  TableColumn* column = find_target(definition, command);
  if (!column) return;
  require_free_name(definition, command.text);
  require_outside_keys(definition.engine, command.name);
  column->name = command.text;
  rename_in_clauses(definition, command.name, command.text);
  for (ast::ConstraintDefinition& constraint : definition.constraints) {
    constraint.condition = rename_in(constraint.condition, command.name, command.text);
  }
  for (TableColumn& other : definition.columns) {
    other.default_value = rename_in(other.default_value, command.name, command.text);
    other.absent_expression = rename_in(other.absent_expression, command.name, command.text);
  }
}

void apply(TableDefinition& definition, const Command& command, const FunctionContext& context) {
  if (definition.query && command.kind != Command::Kind::modify_comment) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "ALTER of a view is not implemented. Use CREATE OR REPLACE VIEW.");
  }
  if (alter_clause(definition, command)) return;
  switch (command.kind) {
    case Command::Kind::add_column: return add_column(definition, command, context);
    case Command::Kind::drop_column: return drop_column(definition, command);
    case Command::Kind::rename_column: return rename_column(definition, command);
    case Command::Kind::modify_column:
    case Command::Kind::remove_column_property: return modify_column(definition, command, context);
    case Command::Kind::modify_order_by: return modify_order_by(definition.engine, command.expression);
    case Command::Kind::comment_column:
      if (TableColumn* column = find_target(definition, command)) column->comment = command.text;
      return;
    case Command::Kind::add_constraint: return add_constraint(definition, command, context);
    case Command::Kind::drop_constraint: return drop_constraint(definition, command);
    case Command::Kind::modify_comment: definition.comment = command.text; return;
    default:
      throw Error(ErrorCode::NOT_IMPLEMENTED, "ALTER TABLE ... {} is not implemented. Nothing was changed.",
                  to_sql(command));
  }
}

}  // namespace

TableDefinition alter_definition(TableDefinition definition, std::span<const ast::AlterCommand> commands,
                                 const FunctionContext& context) {
  for (const Command& written : commands) {
    for (const Command& command : flatten_nested(written, definition)) apply(definition, command, context);
  }
  complete_clauses(definition);
  ++definition.version;
  return definition;
}

}  // namespace varve
