#include "query/table/definition/definition.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "query/table/definition/clauses.h"
#include "query/table/definition/column_rules.h"
#include "query/table/definition/nested.h"
#include "sql/parser.h"

namespace varve {
namespace {

// The old form is MergeTree(date, [sampling key,] key, granularity, ...), after the two strings of a replicated table.
void move_arguments_to_clauses(ast::Engine& engine) {
  const auto is_literal = [](const ast::ExpressionPtr& argument) { return argument->as<ast::Literal>() != nullptr; };
  const auto date = std::ranges::find_if_not(engine.arguments, is_literal);
  const auto granularity = std::find_if(date, engine.arguments.end(), is_literal);
  const auto keys = granularity - date;
  if (granularity == engine.arguments.end() || keys < 2 || keys > 3) return;
  engine.partition_by = ast::make_call("toYYYYMM", {*date});
  if (keys == 3) engine.sample_by = date[1];
  engine.order_by = granularity[-1];
  engine.settings.push_back({"index_granularity", (*granularity)->as<ast::Literal>()->value});
  engine.arguments.erase(date, granularity + 1);
}

// Spells out what ClickHouse's SHOW CREATE spells out.
ast::Engine complete_engine(ast::Engine engine) {
  if (engine.name.empty()) engine.name = "MergeTree";
  if (!engine.name.ends_with("MergeTree")) return engine;
  if (!engine.order_by && !engine.primary_key && !engine.partition_by && engine.settings.empty())
    move_arguments_to_clauses(engine);
  if (!engine.order_by) engine.order_by = engine.primary_key;
  if (std::ranges::count(engine.settings, "index_granularity", &ast::Setting::name) == 0) {
    engine.settings.push_back({"index_granularity", 8192U});
  }
  return engine;
}

}  // namespace

const TableColumn* TableDefinition::find_column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &TableColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

const TableColumn& TableDefinition::column(std::string_view name) const {
  if (const TableColumn* found = find_column(name)) return *found;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const TableColumn& other : columns) names.push_back(other.name);
  throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE, "The table has no column {}.{}", backquote_if_needed(name),
              did_you_mean(name, names));
}

Columns TableDefinition::all_columns() const {
  Columns all;
  for (const TableColumn& column : columns) all.push_back({column.name, column.type});
  return all;
}

Columns TableDefinition::stored_columns() const {
  Columns stored;
  for (const TableColumn& column : columns) {
    if (column.is_stored()) stored.push_back({column.name, column.type});
  }
  return stored;
}

void define_view(const ast::CreateTable& create, TableDefinition& definition) {
  definition.engine.name = create.kind == ast::CreateTable::Kind::view ? "View" : kMaterializedViewEngine;
  definition.query = create.as_select;
  definition.target = create.to;
}

TableDefinition define_table(const ast::CreateTable& create, const FunctionContext& context) {
  if (!create.projections.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "PROJECTION is not implemented. A materialized view can do its job.");
  }
  TableDefinition definition{.comment = create.comment, .time_zone = TimeZone::server().name()};
  if (create.kind == ast::CreateTable::Kind::table) {
    definition.engine = complete_engine(create.engine);
    definition.constraints = create.constraints;
  } else {
    define_view(create, definition);
  }
  for (const ast::ColumnDefinition& written : create.columns) {
    for (const ast::ColumnDefinition& column : flatten_nested(written)) {
      definition.columns.push_back(declare_column(column));
      definition.columns.back().id = definition.next_column_id++;
    }
  }
  definition.indexes = create.indexes;
  check_columns(definition, context);
  complete_clauses(definition);
  return definition;
}

DefinitionPtr define_fixed_table(std::string engine, const Columns& columns, std::string comment) {
  auto definition = std::make_shared<TableDefinition>();
  definition->engine.name = std::move(engine);
  definition->comment = std::move(comment);
  for (const Column& column : columns) {
    definition->columns.push_back({.id = definition->next_column_id++, .name = column.name, .type = column.type});
  }
  return definition;
}

ast::CreateTable to_create(const TableDefinition& definition, ast::TableName name) {
  ast::CreateTable create{.name = std::move(name), .indexes = definition.indexes, .comment = definition.comment};
  if (definition.query) {
    using Kind = ast::CreateTable::Kind;
    create.kind = definition.is_materialized_view() ? Kind::materialized_view : Kind::view;
    create.to = definition.target;
    create.as_select = definition.query;
  } else {
    create.engine = definition.engine;
    create.constraints = definition.constraints;
  }
  for (const TableColumn& column : definition.columns) {
    create.columns.push_back({.name = column.name,
                              .type = type_to_ast(column.type),
                              .default_kind = column.default_kind,
                              .default_value = column.default_value,
                              .codecs = column.codecs,
                              .ttl = column.ttl});
    if (!column.comment.empty()) create.columns.back().comment = column.comment;
  }
  return create;
}

}  // namespace varve
