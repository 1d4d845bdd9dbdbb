#include "server/statements/inspect.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "core/vector/builder.h"
#include "query/access/rights.h"
#include "query/table/tables.h"
#include "server/system/definitions.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Row = std::vector<Value>;

// Each SHOW is a SELECT from a system table.
struct Listing {
  std::string columns;
  std::string table;
  std::string key = "name";  // What LIKE matches, and the order.
  std::string condition = "1";
};

Listing list_tables(const ast::Show& show, const QueryContext& context) {
  if (show.temporary) return {"name", "tables", "name", "is_temporary"};
  const std::string& database = context.database_of(show.from);
  require_usable_database(context.rights.get(), *context.snapshot, database);
  return {show.full ? "name, engine" : "name", "tables", "name", "database = " + quote_string(database)};
}

Listing list_columns(const ast::Show& show, const QueryContext& context) {
  context.table(show.from);
  std::string columns =
      "name AS field, type, if(type LIKE 'Nullable(%' OR type LIKE 'LowCardinality(Nullable(%', 'YES', 'NO') AS `null`,"
      " multiIf(is_in_primary_key, 'PRI SOR', is_in_sorting_key, 'SOR', '') AS key,"
      " nullIf(default_expression, '') AS `default`, '' AS extra";
  if (show.full) columns += ", NULL AS collation, comment, '' AS privileges";
  return {columns, "columns", "name",
          fmt::format("database = {} AND `table` = {}", quote_string(context.database_of(show.from)),
                      quote_string(show.from.table))};
}

Listing listing_for(const ast::Show& show, const QueryContext& context) {
  using enum ast::Show::Kind;
  switch (show.kind) {
    case databases: return {"name", "databases"};
    case tables: return list_tables(show, context);
    case columns: return list_columns(show, context);
    case settings: return {"name, type, value", "settings", "name", show.changed ? "changed" : "1"};
    case clusters: return {"DISTINCT cluster", "clusters", "cluster"};
    case functions: return {"*", "functions"};
    case engines: return {"*", "table_engines"};
    case processlist: return {"*", "processes", "query_id"};
    case indexes:
      throw Error(ErrorCode::NOT_IMPLEMENTED, "SHOW INDEXES is not implemented; see system.data_skipping_indices");
    case merges: throw Error(ErrorCode::NOT_IMPLEMENTED, "SHOW MERGES is not implemented; see system.merges");
  }
  VARVE_UNREACHABLE();
}

std::string show_create_sql(const ast::ShowCreate& show, const QueryContext& context) {
  if (show.object == ast::ObjectKind::database) {
    context.snapshot->require_database(show.name.database);
    return to_sql(ast::Statement{database_definition(*context.snapshot, show.name.database)}, Layout::multi_line);
  }
  const bool is_temporary = context.is_temporary(show.name);
  if (show.temporary && !is_temporary) {
    throw Error(ErrorCode::UNKNOWN_TABLE, "The session has no temporary table {}.", to_sql(show.name));
  }
  const ast::TableName name{is_temporary ? "" : context.database_of(show.name), show.name.table};
  const DefinitionPtr definition = context.table(name)->definition(context);
  if (show.object == ast::ObjectKind::view && !definition->query) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} is not a view", to_sql(name));
  }
  return to_sql(create_statement(*definition, name, context), Layout::multi_line);
}

bool object_exists(const ast::Exists& exists, const QueryContext& context) {
  if (exists.object == ast::ObjectKind::database) return context.snapshot->has_database(exists.name.database);
  if (exists.temporary) return context.is_temporary(exists.name);
  const TablePtr table = context.find_table(exists.name);
  return table && (exists.object != ast::ObjectKind::view || table->definition(context)->query);
}

std::vector<TableColumn> columns_of(const ast::TableSource& source, const QueryContext& context) {
  if (!source.function && !source.subquery) return context.table(source.name)->definition(context)->columns;
  std::vector<TableColumn> columns;
  for (const Column& column : describe_source(source, context)) {
    columns.push_back({.name = column.name, .type = column.type});
  }
  return columns;
}

// Each field of a named tuple has a line of its own.
std::string pretty_name(const ast::DataType& type, size_t indent) {
  const bool may_hold_tuple =
      type.name == "Tuple" || type.name == "Array" || type.name == "Map" || type.name == "Nullable";
  if (!may_hold_tuple || type.arguments.empty()) return to_sql(type);
  std::vector<std::string> arguments;
  for (const ast::TypeArgument& argument : type.arguments) {
    if (argument.name.empty()) {
      arguments.push_back(pretty_name(*argument.type, indent));
    } else {
      arguments.push_back(fmt::format("\n{}{} {}", std::string(indent + 4, ' '), backquote_if_needed(argument.name),
                                      pretty_name(*argument.type, indent + 4)));
    }
  }
  return fmt::format("{}({})", type.name, join(arguments, type.arguments[0].name.empty() ? ", " : ","));
}

}  // namespace

SelectResult result_of(const Columns& columns, const std::vector<Row>& rows) {
  Chunk chunk{.rows = rows.size()};
  for (size_t position = 0; position < columns.size(); ++position) {
    VectorBuilder values(columns[position].type, rows.size());
    for (const Row& row : rows) values.append_value(row[position]);
    chunk.columns.push_back(values.finish());
  }
  return {.columns = columns, .rows = make_chunk_source({std::move(chunk)})};
}

SelectResult run_show(const ast::Show& show, const QueryContext& context) {
  const Listing listing = listing_for(show, context);
  std::string sql = fmt::format("SELECT {} FROM system.{} WHERE {}", listing.columns, listing.table, listing.condition);
  if (!show.like_function.empty()) {
    sql += fmt::format(" AND {}({}, {})", show.like_function, listing.key, quote_string(show.pattern));
  }
  if (show.where) sql += fmt::format(" AND ({})", to_sql(*show.where));
  sql += " ORDER BY " + listing.key;
  if (show.limit) sql += " LIMIT " + to_sql(*show.limit);
  return run_select(*parse_query(sql), context);
}

SelectResult run_show_create(const ast::ShowCreate& show, const QueryContext& context) {
  return result_of({{"statement", TypeId::string}}, {Row{show_create_sql(show, context)}});
}

SelectResult run_exists(const ast::Exists& exists, const QueryContext& context) {
  return result_of({{"result", TypeId::uint8}}, {Row{object_exists(exists, context)}});
}

SelectResult run_describe(const ast::Describe& describe, const QueryContext& context) {
  Columns columns;
  for (const char* name :
       {"name", "type", "default_type", "default_expression", "comment", "codec_expression", "ttl_expression"}) {
    columns.push_back({name, TypeId::string});
  }
  std::vector<Row> rows;
  for (const TableColumn& column : columns_of(describe.source, context)) {
    rows.push_back({column.name, pretty_name(*type_to_ast(column.type), 0), default_kind_name(column.default_kind),
                    sql_or_empty(column.default_value), column.comment, to_sql(column.codecs),
                    sql_or_empty(column.ttl)});
  }
  return result_of(columns, rows);
}

}  // namespace varve
