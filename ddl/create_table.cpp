#include "ddl/create_table.h"

#include <boost/uuid/string_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "ddl/definition_rights.h"
#include "ddl/detach.h"
#include "ddl/execute.h"
#include "ddl/qualify.h"
#include "ddl/views/create_view.h"
#include "ddl/views/pending_view.h"
#include "query/access/rights.h"
#include "query/insert/identity.h"
#include "query/insert/insert.h"
#include "query/select.h"
#include "query/table/engine_registry.h"
#include "query/table/reserved_names.h"
#include "replication/engine/shared_definition.h"
#include "shards/engine_arguments.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Kind = ast::CreateTable::Kind;
using Mode = ast::CreateTable::Mode;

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
  create.constraints = std::move(origin.constraints);
  inherit_engine(create.engine, origin.engine);
  if (create.engine.name.ends_with("MergeTree")) {
    create.indexes = std::move(origin.indexes);
  } else {
    for (ast::ColumnDefinition& column : create.columns) column.ttl = nullptr;
  }
  if (create.comment.empty()) create.comment = origin.comment;
}

// Such a table only gives the function's rows, as a view does.
void read_function(ast::CreateTable& create) {
  const ast::TableSource source{.function = std::exchange(create.as_function, nullptr)};
  const ast::Select select{.columns = {ast::make_expression({ast::Asterisk{}})},
                           .from = std::make_shared<ast::Source>(ast::Source{source})};
  create.kind = Kind::view;
  create.as_select = std::make_shared<ast::Query>(ast::Query{select});
}

// A Distributed table that is given no columns takes those of the table on its shards. Their defaults come too, since
// it sends every column that it has: the shards would never apply their own.
void take_shard_columns(ast::CreateTable& create, const QueryContext& context) {
  const ast::Expressions& arguments = create.engine.arguments;
  const ast::Function call{.name = "cluster", .arguments = {arguments[0], arguments[1], arguments[2]}};
  const TablePtr shards = context.tables.engines().table_functions().at(call.name)(call, context);
  create.columns = to_create(*shards->definition(context), create.name).columns;
}

// Such a view has no columns until it is given values.
bool has_open_parameters(const ast::Query& query) {
  try {
    parse_query(to_sql(query));
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UNKNOWN_QUERY_PARAMETER) throw;
    return true;
  }
}

// Spells out what the statement leaves to another table or to a query.
void complete(ast::CreateTable& create, const QueryContext& context) {
  if (create.as_function) read_function(create);
  if (create.as_table) copy_table(create, context);
  shards::spell_out_names(create.engine, context.functions);
  const bool lacks_columns = create.columns.empty() && !create.as_select;
  if (lacks_columns && create.engine.name == shards::kDistributedEngine) take_shard_columns(create, context);
  if (!create.as_select) return;
  create.as_select = qualify(create.as_select, context);
  if (create.kind == Kind::view && has_open_parameters(*create.as_select)) {
    require_server_admin(context, "making a view with parameters");  // They may choose its tables.
    return create.columns.clear();
  }
  const Columns columns = describe_select(*create.as_select, context);
  if (create.columns.empty()) take_columns(create, columns);
}

std::string canonical_uuid(const std::string& text) {
  try {
    return boost::uuids::to_string(boost::uuids::string_generator()(text));
  } catch (const std::runtime_error&) {
    throw Error(ErrorCode::CANNOT_PARSE_UUID, "{} is not a UUID.", quote_string(text));
  }
}

void fill(const QualifiedName& name, const ast::QueryPtr& select, const QueryContext& context) {
  QueryContext side = side_context(context);
  MemoryInput no_data{std::string_view()};
  side.external_tables[name.table] = side.snapshot->get(name);  // A temporary table needs no right on its database.
  run_insert({.table = {"", name.table}, .select = select}, no_data, side);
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
  if (is_replicated(definition.engine)) fix_table_macros(definition.engine, name);
  const QualifiedName target{name.database, fmt::format("{}{}", kUnfinishedPrefix, RandomId::generate().text())};
  context.tables.create_table(target, std::move(definition), Mode::create, side_context(context));
  try {
    fill(target, create.as_select, context);
    publish(target, name, create.mode, context);
  } catch (...) {
    discard_table(target, context);
    throw;
  }
  discard_table(target, context);  // The name now belongs to the table that was replaced, if there was one.
}

// It is in the catalog under a hidden name, which only its session knows.
void create_temporary(ast::CreateTable create, const QueryContext& context) {
  if (!context.session || !create.name.database.empty() || is_replicated(create.engine) ||
      create.kind == Kind::materialized_view) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "A temporary table belongs to one session. It takes no database and no ON CLUSTER, and is neither "
                "replicated nor a materialized view.");
  }
  if (context.is_temporary(create.name)) {
    if (create.mode == Mode::if_not_exists) return;
    if (create.mode == Mode::create) {
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "The temporary table {} already exists.", to_sql(create.name));
    }
  }
  if (create.engine.name.empty()) create.engine.name = "Memory";
  complete(create, context);
  apply_uuid(create, {}, context);

  const QualifiedName name{std::string(kDefaultDatabase),
                           fmt::format("{}{}", kTemporaryPrefix, RandomId::generate().text())};
  context.tables.create_table(name, define_table(create, context.functions), Mode::create, context);
  const auto drop = [&tables = context.tables](const QualifiedName* dropped) {
    tables.drop_temporary_table(*std::unique_ptr<const QualifiedName>(dropped));
  };
  std::shared_ptr<const QualifiedName> owner(new QualifiedName(name), drop);
  if (inserts_rows(create)) fill(name, create.as_select, context);
  context.session->temporary_tables[create.name.table] = std::move(owner);
}

void require_replaceable(const ast::CreateTable& create, const Table& existing, const QueryContext& context) {
  const std::string name = qualify(create.name, context).text();
  if (create.mode == Mode::create) throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "Table {} already exists.", name);
  if (existing.definition(context)->listing.empty()) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "Replacing {}, a materialized view between replicated tables, is not implemented. Drop it first, or use "
              "ALTER TABLE ... MODIFY QUERY.",
              name);
}

std::optional<std::string_view> reserved_prefix(std::string_view name) {
  for (const std::string_view prefix : {kUnfinishedPrefix, kInnerPrefix, kDetachedPrefix, kTemporaryPrefix}) {
    if (name.starts_with(prefix)) return prefix;
  }
  return std::nullopt;
}

// A replicated inner table is kept for the DDL queue, which runs the CREATE of its view again.
bool is_left_over(const NamedTable& named, const QueryContext& context) {
  const std::string& name = named.name.table;
  if (name.starts_with(kUnfinishedPrefix) || name.starts_with(kTemporaryPrefix)) return true;
  return name.starts_with(kInnerPrefix) && named.state->parts.empty() && named.table->replication_path().empty() &&
         is_free_table_name({named.name.database, name.substr(kInnerPrefix.size())}, context);
}

}  // namespace

void create_table(ast::CreateTable create, QueryContext& context) {
  if (create.temporary) return create_temporary(std::move(create), context);
  const QualifiedName name = qualify(create.name, context);
  context.snapshot->require_database(name.database);
  if (create.mode == Mode::if_not_exists && (context.snapshot->find(name) || is_detached(name, context))) return;
  check_new_table_name(name, context);
  if (const TablePtr existing = context.snapshot->find(name)) require_replaceable(create, *existing, context);

  if (create.kind == Kind::materialized_view) return create_materialized_view(create, context);
  complete(create, context);
  require_may_define(create, name, context);
  apply_uuid(create, name, context);
  TableDefinition definition = define_table(create, context.functions);
  if (inserts_rows(create)) return create_filled(create, std::move(definition), context);
  context.tables.create_table(name, std::move(definition), create.mode, context);
}

void apply_uuid(ast::CreateTable& create, const QualifiedName& name, const QueryContext& context) {
  const bool is_on_cluster = !context.ddl_record.empty();
  if (!is_replicated(create.engine)) {
    if (create.uuid.empty()) return;
    throw Error(ErrorCode::NOT_IMPLEMENTED, "CREATE with UUID is implemented only for replicated tables.");
  }
  if (create.uuid.empty() && is_on_cluster) create.uuid = identity_of_text(context.functions.query_id);
  if (!create.uuid.empty()) fix_table_macros(create.engine, name, canonical_uuid(create.uuid));
}

void check_new_table_name(const QualifiedName& name, const QueryContext& context) {
  require_not_detached(name, context);
  if (const std::optional<std::string_view> prefix = reserved_prefix(name.table)) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "Table names that begin with {} are reserved. Choose another.", *prefix);
  }
}

bool is_free_table_name(const QualifiedName& name, const QueryContext& context) {
  return !reserved_prefix(name.table) && !context.snapshot->find(name) && !is_detached(name, context);
}

void take_columns(ast::CreateTable& create, const Columns& columns) {
  for (const Column& column : columns) {
    create.columns.push_back({.name = column.name, .type = type_to_ast(column.type)});
  }
}

QueryContext side_context(const QueryContext& context) {
  QueryContext side = context;
  side.ddl_record = {};
  side.ddl_coordination.reset();
  side.renew_snapshot();
  return side;
}

void discard_table(const QualifiedName& name, const QueryContext& context) {
  try {
    const QueryContext side = side_context(context);
    const TablePtr table = side.snapshot->find(name);
    if (!table || table->replication_path().empty()) {
      context.tables.drop_tables({name}, true, side);
      return;
    }
    const QualifiedName hidden{name.database, fmt::format("{}{}", kTemporaryPrefix, RandomId::generate().text())};
    context.tables.rename_tables({{name, hidden}}, /*exchange=*/false, side);
  } catch (...) {
    log::warning("Cannot drop the unfinished table {}: {}", name.text(), current_error().message());
  }
}

std::vector<QualifiedName> discarded_replicas(const TablesSnapshot& snapshot) {
  std::vector<QualifiedName> names;
  for (const TableStatePtr& table : snapshot.catalog().tables) {
    if (!table->name.starts_with(kTemporaryPrefix)) continue;
    QualifiedName name{table->database, table->name};
    if (!snapshot.get(name)->replication_path().empty()) names.push_back(std::move(name));
  }
  return names;
}

bool inserts_rows(const ast::CreateTable& create) {
  return create.kind == ast::CreateTable::Kind::table && create.as_select && !create.empty;
}

bool is_replicated(const ast::Engine& engine) { return engine.name.starts_with("Replicated"); }

void tidy_tables_at_start(QueryContext& context) {
  for (const NamedTable& named : context.snapshot->all_tables(TablesSnapshot::Hidden::included)) {
    if (is_left_over(named, context)) discard_table(named.name, context);
  }
  abandon_pending_views(context.tables.catalog());
  attach_after_restart(side_context(context));
}

}  // namespace varve
