#include "ddl/create_table.h"

#include "core/error.h"
#include "core/log.h"
#include "ddl/execute.h"
#include "ddl/qualify.h"
#include "query/insert/insert.h"
#include "query/select.h"
#include "sql/parser.h"

namespace varve {
namespace {

using Mode = ast::CreateTable::Mode;

constexpr std::string_view kUnfinishedPrefix = ".unfinished.";

void take_columns(ast::CreateTable& create, const Columns& columns) {
  for (const Column& column : columns)
    create.columns.push_back({.name = column.name, .type = type_to_ast(column.type)});
}

// The keys and settings are inherited too, unless the statement gives its own or an engine that has none.
void inherit_engine(ast::Engine& engine, const ast::Engine& origin) {
  if (engine.name.empty()) {
    engine.name = origin.name;
    engine.arguments = origin.arguments;
  }
  if (!engine.name.ends_with("MergeTree")) return;
  if (!engine.partition_by) engine.partition_by = origin.partition_by;
  if (!engine.order_by && !engine.primary_key) {
    engine.order_by = origin.order_by;
    engine.primary_key = origin.primary_key;
    if (!engine.sample_by) engine.sample_by = origin.sample_by;
  }
  if (engine.ttl.empty()) engine.ttl = origin.ttl;
  if (engine.settings.empty()) engine.settings = origin.settings;
}

void copy_table(ast::CreateTable& create, const QueryContext& context) {
  const ast::TableName name = *std::exchange(create.as_table, std::nullopt);
  const DefinitionPtr definition = context.table(name)->definition(context);
  if (!create.columns.empty()) {
    throw Error(ErrorCode::INCORRECT_QUERY, "CREATE TABLE takes either a list of columns or AS {}, not both.",
                name.table);
  }
  if (create.engine.name.empty() && (definition->query || context.database_of(name) == kSystemDatabase)) {
    throw Error(ErrorCode::INCORRECT_QUERY,
                "{} has no engine that a new table could use. Add ENGINE = ... after its name.",
                qualify(name, context).text());
  }
  ast::CreateTable origin = to_create(*definition, name);
  create.columns = std::move(origin.columns);
  inherit_engine(create.engine, origin.engine);
  if (create.comment.empty()) create.comment = origin.comment;
}

// Spells out what the statement leaves to another table or to a query.
void complete(ast::CreateTable& create, const QueryContext& context) {
  if (create.as_function)
    throw Error(ErrorCode::NOT_IMPLEMENTED, "CREATE TABLE ... AS a table function is not implemented.");
  if (create.as_table) copy_table(create, context);
  if (!create.as_select) return;
  create.as_select = qualify(create.as_select, context);
  const Columns columns = describe_select(*create.as_select, context);
  if (create.columns.empty()) take_columns(create, columns);
}

// For the steps of a statement other than the one that commits it.
QueryContext side_context(const QueryContext& context) {
  QueryContext side = context;
  side.ddl_record = {};
  side.renew_snapshot();
  return side;
}

void fill(const QualifiedName& name, const ast::QueryPtr& select, const QueryContext& context) {
  QueryContext side = side_context(context);
  MemoryInput no_data{std::string_view()};
  run_insert({.table = {name.database, name.table}, .select = select}, no_data, side);
}

// Never throws, since it follows a failure that matters more, or a commit that stands.
void discard(const QualifiedName& name, const QueryContext& context) {
  try {
    context.tables.drop_tables({name}, true, side_context(context));
  } catch (...) {
    log::warning("Cannot drop the unfinished table {}: {}", name.text(), current_error().message());
  }
}

void publish(const QualifiedName& filled, const QualifiedName& name, Mode mode, const QueryContext& context) {
  const bool replaces = mode == Mode::replace || (mode == Mode::or_replace && context.tables.snapshot()->find(name));
  try {
    context.tables.rename_tables({{filled, name}}, replaces, context);
  } catch (const Error& error) {
    if (mode != Mode::if_not_exists || error.code() != ErrorCode::TABLE_ALREADY_EXISTS) throw;
  }
}

void create_filled(const ast::CreateTable& create, TableDefinition definition, const QueryContext& context) {
  const QualifiedName name = qualify(create.name, context);
  // A replicated table may take its path from its name, so it needs the real one from the start.
  const bool in_place = is_replicated(definition.engine);
  if (in_place && (create.mode == Mode::replace || create.mode == Mode::or_replace)) {
    throw Error(
        ErrorCode::NOT_IMPLEMENTED,
        "REPLACE ... AS SELECT of a replicated table is not implemented. Fill a new table, and use EXCHANGE TABLES.");
  }
  const QualifiedName target =
      in_place ? name
               : QualifiedName{name.database, fmt::format("{}{}", kUnfinishedPrefix, RandomId::generate().text())};
  if (!context.tables.create_table(target, std::move(definition), in_place ? create.mode : Mode::create,
                                   side_context(context)))
    return;
  try {
    fill(target, create.as_select, context);
    if (in_place) return;
    publish(target, name, create.mode, context);
  } catch (...) {
    discard(target, context);
    throw;
  }
  discard(target, context);  // The name now belongs to the table that was replaced, if there was one.
}

}  // namespace

void create_table(ast::CreateTable create, QueryContext& context) {
  const QualifiedName name = qualify(create.name, context);
  check_new_table_name(name.table);
  context.snapshot->require_database(name.database);
  if (context.snapshot->find(name)) {
    if (create.mode == Mode::if_not_exists) return;
    if (create.mode == Mode::create)
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} already exists.", name.text());
  }
  complete(create, context);
  TableDefinition definition = define_table(create, context.functions);
  if (inserts_rows(create)) return create_filled(create, std::move(definition), context);
  context.tables.create_table(name, std::move(definition), create.mode, context);
}

void check_new_table_name(std::string_view name) {
  if (!name.starts_with(kUnfinishedPrefix)) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "Table names that begin with {} are reserved. Choose another.",
              kUnfinishedPrefix);
}

bool inserts_rows(const ast::CreateTable& create) {
  return create.kind == ast::CreateTable::Kind::table && create.as_select && !create.empty;
}

bool is_replicated(const ast::Engine& engine) { return engine.name.starts_with("Replicated"); }

void drop_unfinished_tables(QueryContext& context) {
  for (const NamedTable& table : context.snapshot->all_tables()) {
    if (table.name.table.starts_with(kUnfinishedPrefix)) discard(table.name, context);
  }
}

}  // namespace varve
