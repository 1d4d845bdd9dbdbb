#include "query/table/definition/column_rules.h"

#include <algorithm>
#include <map>

#include "core/text/strings.h"
#include "expr/binder.h"
#include "query/table/definition/constraints.h"
#include "sql/parser.h"

namespace varve {
namespace {

constexpr size_t kMaxColumns = 10'000;

void collect_names(const ast::Expression& expression, std::set<std::string>& names) {
  if (const auto* identifier = expression.as<ast::Identifier>()) {
    names.insert(identifier->full_name());
    names.insert(identifier->parts.front());  // As in point.x, a tuple's field.
  } else if (const auto* lambda = expression.as<ast::Lambda>()) {
    std::set<std::string> inside = names_used(lambda->body);
    for (const std::string& parameter : lambda->parameters) inside.erase(parameter);
    names.merge(inside);
  } else {
    ast::for_each_child(expression, [&](const ast::ExpressionPtr& child) { collect_names(*child, names); });
  }
}

bool can_be_stored(const Type& type) {
  if (type.id() == TypeId::nothing) return false;
  if (type.physical() == Physical::array) return can_be_stored(type.element());
  return type.id() != TypeId::tuple || std::ranges::all_of(type.fields(), can_be_stored);
}

void check_names(std::span<const TableColumn> columns) {
  if (columns.size() > kMaxColumns) {
    throw Error(ErrorCode::TOO_MANY_COLUMNS, "A table has at most {} columns, not {}.", kMaxColumns, columns.size());
  }
  std::set<std::string_view> seen;
  for (const TableColumn& column : columns) {
    if (seen.insert(column.name).second) continue;
    throw Error(ErrorCode::ILLEGAL_COLUMN, "There are two columns named {}.", backquote_if_needed(column.name));
  }
}

}  // namespace

std::set<std::string> names_used(const ast::ExpressionPtr& expression) {
  std::set<std::string> names;
  if (expression) collect_names(*expression, names);
  return names;
}

ast::ExpressionPtr rename_in(const ast::ExpressionPtr& expression, const std::string& from, const std::string& to) {
  if (!expression) return nullptr;
  if (const auto* identifier = expression->as<ast::Identifier>()) {
    if (identifier->full_name() == from) return ast::with_alias(ast::make_identifier(to), expression->alias);
    if (identifier->parts.front() != from) return expression;
    ast::Identifier renamed = *identifier;
    renamed.parts.front() = to;
    return ast::make_expression({std::move(renamed), expression->alias});
  }
  if (const auto* lambda = expression->as<ast::Lambda>()) {
    if (!names_used(expression).contains(from)) return expression;
    if (std::ranges::count(lambda->parameters, to) > 0) {
      throw Error(ErrorCode::ILLEGAL_COLUMN, "A default reads {} inside a lambda whose parameter is also called {}.",
                  backquote_if_needed(from), backquote_if_needed(to));
    }
  }
  return ast::map_children(expression, [&](const ast::ExpressionPtr& child) { return rename_in(child, from, to); });
}

std::vector<size_t> order_by_dependency(std::span<const TableColumn> columns) {
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < columns.size(); ++i) positions[columns[i].name] = i;

  std::vector<std::vector<size_t>> readers(columns.size());
  std::vector<size_t> unplaced_inputs(columns.size());
  std::vector<size_t> order;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const std::string& name : names_used(columns[i].default_value)) {
      const auto input = positions.find(name);
      if (input == positions.end()) continue;
      readers[input->second].push_back(i);
      ++unplaced_inputs[i];
    }
    if (unplaced_inputs[i] == 0) order.push_back(i);
  }
  for (size_t placed = 0; placed < order.size(); ++placed) {
    for (const size_t reader : readers[order[placed]]) {
      if (--unplaced_inputs[reader] == 0) order.push_back(reader);
    }
  }

  for (size_t i = 0; i < columns.size(); ++i) {
    if (unplaced_inputs[i] == 0) continue;
    throw Error(ErrorCode::CYCLIC_ALIASES, "The default of column {} leads to a default that depends on itself.",
                backquote_if_needed(columns[i].name));
  }
  return order;
}

ExpressionPtr bind_default(const TableColumn& column, const Columns& columns, const FunctionContext& context) {
  if (!column.default_value) return make_constant(column.type, column.type.default_value());
  return make_cast(bind_to_columns(column.default_value, columns, context), column.type, CastMode::checked);
}

TableColumn declare_column(const ast::ColumnDefinition& written) {
  if (!written.settings.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "SETTINGS on a column is not implemented. Remove it from column {}.",
                backquote_if_needed(written.name));
  }
  const Type type = written.type ? resolve_type(*written.type) : Type();
  const auto* literal = written.default_value ? written.default_value->as<ast::Literal>() : nullptr;
  const bool defaults_to_null = literal && literal->value.is_null();
  return {.name = written.name,
          .type = type.nullable(type.is_nullable() || (defaults_to_null && written.type && type.can_be_nullable())),
          .default_kind = written.default_kind,
          .default_value = written.default_value,
          .comment = written.comment.value_or(""),
          .codecs = written.codecs,
          .ttl = written.ttl};
}

void check_columns(TableDefinition& definition, const FunctionContext& context) {
  check_names(definition.columns);
  if (definition.query) return;
  if (std::ranges::none_of(definition.columns, &TableColumn::is_ordinary)) {
    throw Error(ErrorCode::EMPTY_LIST_OF_COLUMNS_PASSED,
                "A table needs at least one column that is not ALIAS, MATERIALIZED or EPHEMERAL.");
  }

  Columns typed = definition.all_columns();
  for (const size_t position : order_by_dependency(definition.columns)) {
    TableColumn& column = definition.columns[position];
    try {
      if (column.type == Type() && column.default_value) {
        column.type = typed[position].type = bind_to_columns(column.default_value, typed, context)->type();
      }
      if (!can_be_stored(column.type)) {
        throw Error(ErrorCode::ILLEGAL_COLUMN, "A table cannot hold the type {}.", column.type.name());
      }
      bind_default(column, typed, context);
    } catch (Error& error) {
      error.add_place("Column " + backquote_if_needed(column.name));
      throw;
    }
  }
  check_constraints(definition, context);
}

}  // namespace varve
