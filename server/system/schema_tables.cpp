// system.databases, system.tables and system.columns.
#include "core/error.h"
#include "query/access/rights.h"
#include "query/table/definition/column_rules.h"
#include "query/views/materialized_view.h"
#include "server/system/definitions.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"
#include "sql/printer.h"
#include "storage/part/part.h"

namespace varve {
namespace {

Value or_null(std::optional<uint64_t> number) { return number ? Value(*number) : Value(); }

std::vector<ast::CreateDatabase> list_databases(const QueryContext& context) {
  std::vector<ast::CreateDatabase> databases;
  for (const std::string& name : context.snapshot->databases()) {
    databases.push_back(database_definition(*context.snapshot, name));
  }
  return databases;
}

TablePtr databases_table() {
  using Row = const ast::CreateDatabase&;
  return RowTable<ast::CreateDatabase>::make(
      "SystemDatabases", "The databases of this server.", list_databases,
      {
          {"name", "String", [](Row row) -> Value { return row.name; }},
          {"engine", "String", [](Row row) -> Value { return row.engine.name; }},
          {"data_path", "String", [](Row) -> Value { return ""; }},
          {"metadata_path", "String", [](Row) -> Value { return ""; }},
          {"uuid", "UUID", [](Row) -> Value { return 0; }},
          {"engine_full", "String", [](Row row) -> Value { return to_sql(row.engine); }},
          {"comment", "String", [](Row row) -> Value { return row.comment; }},
      });
}

struct TableRow : NamedTable {
  DefinitionPtr definition;
  const QueryContext* context;

  const ast::Engine& engine() const { return definition->engine; }
  const ast::ExpressionPtr& primary_key() const {
    return engine().primary_key ? engine().primary_key : engine().order_by;
  }
  Value uuid() const { return state ? UInt128{state->id.high} << 64 | state->id.low : 0; }
  Value part_count() const { return engine().order_by && state ? Value(state->parts.size()) : Value(); }
  Value::List data_paths() const {
    if (!state || !engine().order_by) return {};
    return {context->tables.catalog().parts_directory() + "/"};
  }
  std::string create_query() const {
    return to_sql(create_statement(*definition, {name.database, name.table}, *context));
  }

  Value names_of_views(std::string QualifiedName::* part) const {
    std::vector<Value> names;
    for (const MaterializedView& view : views_of(*table, *context)) {
      if (has_right(*context, Right::read, view.name.database)) names.emplace_back(view.name.*part);
    }
    return names;
  }

  // NULL where the table does not know, or a damaged part keeps it from knowing.
  Value total(std::optional<uint64_t> (Table::*measure)(const QueryContext&) const) const {
    try {
      return or_null(((*table).*measure)(*context));
    } catch (const Error&) {
      return {};
    }
  }
};

std::vector<TableRow> list_tables(const QueryContext& context) {
  std::vector<TableRow> rows;
  for (const NamedTable& named : context.snapshot->all_tables()) {
    rows.push_back({named, definition_or_empty(*named.table, context), &context});
  }
  if (!context.session) return rows;
  for (const auto& [name, hidden] : context.session->temporary_tables) {
    const TablePtr table = context.snapshot->get(*hidden);
    rows.push_back({{{"", name}, table}, table->definition(context), &context});
  }
  return rows;
}

// "a, b" for ORDER BY (a, b).
std::string key_text(const ast::ExpressionPtr& key) {
  const ast::Function* tuple = key ? key->as_call("tuple") : nullptr;
  return tuple ? to_sql(tuple->arguments) : sql_or_empty(key);
}

TablePtr tables_table() {
  using Row = const TableRow&;
  return RowTable<TableRow>::make(
      "SystemTables", "The tables and views of this server.", list_tables,
      {
          {"database", "String", [](Row row) -> Value { return row.name.database; }},
          {"name", "String", [](Row row) -> Value { return row.name.table; }},
          {"uuid", "UUID", [](Row row) -> Value { return row.uuid(); }},
          {"engine", "String", [](Row row) -> Value { return row.engine().name; }},
          {"is_temporary", "UInt8", [](Row row) -> Value { return row.name.database.empty(); }},
          {"data_paths", "Array(String)", [](Row row) -> Value { return row.data_paths(); }},
          {"metadata_path", "String", [](Row) -> Value { return ""; }},
          {"metadata_modification_time", "DateTime", [](Row) -> Value { return 0; }},
          {"dependencies_database", "Array(String)",
           [](Row row) { return row.names_of_views(&QualifiedName::database); }},
          {"dependencies_table", "Array(String)", [](Row row) { return row.names_of_views(&QualifiedName::table); }},
          {"metadata_version", "Int32", [](Row row) -> Value { return row.definition->version; }},
          {"create_table_query", "String", [](Row row) -> Value { return row.create_query(); }},
          {"engine_full", "String", [](Row row) -> Value { return row.definition->query ? "" : to_sql(row.engine()); }},
          {"as_select", "String",
           [](Row row) -> Value { return row.definition->query ? to_sql(*row.definition->query) : ""; }},
          {"partition_key", "String", [](Row row) -> Value { return sql_or_empty(row.engine().partition_by); }},
          {"sorting_key", "String", [](Row row) -> Value { return key_text(row.engine().order_by); }},
          {"primary_key", "String", [](Row row) -> Value { return key_text(row.primary_key()); }},
          {"sampling_key", "String", [](Row row) -> Value { return key_text(row.engine().sample_by); }},
          {"storage_policy", "String", [](Row row) -> Value { return row.engine().order_by ? "default" : ""; }},
          {"total_rows", "Nullable(UInt64)", [](Row row) -> Value { return row.total(&Table::row_count); }},
          {"total_bytes", "Nullable(UInt64)", [](Row row) -> Value { return row.total(&Table::stored_bytes); }},
          {"parts", "Nullable(UInt64)", [](Row row) -> Value { return row.part_count(); }},
          {"active_parts", "Nullable(UInt64)", [](Row row) -> Value { return row.part_count(); }},
          {"lifetime_rows", "Nullable(UInt64)", [](Row) -> Value { return {}; }},
          {"lifetime_bytes", "Nullable(UInt64)", [](Row) -> Value { return {}; }},
          {"comment", "String", [](Row row) -> Value { return row.definition->comment; }},
          {"table", "String", [](Row row) -> Value { return row.name.table; }},
      });
}

struct ColumnRow : TableRow {
  size_t index;

  const TableColumn& column() const { return definition->columns[index]; }
  const Type& type() const { return column().type; }
  bool is_in(const ast::ExpressionPtr& key) const { return names_used(key).contains(column().name); }
  std::string codec() const { return column().codecs.empty() ? "" : "CODEC(" + to_sql(column().codecs) + ")"; }

  uint64_t size(uint64_t PartColumn::* bytes) const {
    if (!state) return 0;
    uint64_t sum = 0;
    for (const ActivePart& active : state->parts) sum += size_in(*active.file, bytes);
    return sum;
  }

  // A damaged part counts as empty; system.parts says what is wrong with it.
  uint64_t size_in(const DataFile& file, uint64_t PartColumn::* bytes) const {
    try {
      const PartPtr part = file.part();
      const auto& stored = part->footer().columns;
      const auto found = std::ranges::find(stored, column().id, &PartColumn::id);
      return found == stored.end() ? 0 : (*found).*bytes;
    } catch (const Error&) {
      return 0;
    }
  }
};

// As in the SQL standard's information schema. Each is NULL where it does not apply.
struct TypeMeasures {
  Value octet_length;
  Value precision;
  Value radix;
  Value scale;
  Value datetime_precision;
};

TypeMeasures measure(const Type& type) {
  if (type.is_integer()) return {.precision = type.width() * 8, .radix = 2, .scale = 0};
  if (type.id() == TypeId::decimal) return {.precision = type.precision(), .radix = 10, .scale = type.scale()};
  if (type.id() == TypeId::fixed_string) return {.octet_length = type.fixed_length()};
  if (type.is_temporal()) return {.datetime_precision = type.scale()};
  return {};
}

std::vector<ColumnRow> list_columns(const QueryContext& context) {
  std::vector<ColumnRow> rows;
  for (const TableRow& table : list_tables(context)) {
    for (size_t index = 0; index < table.definition->columns.size(); ++index) rows.push_back({table, index});
  }
  return rows;
}

TablePtr columns_table() {
  using Row = const ColumnRow&;
  return RowTable<ColumnRow>::make(
      "SystemColumns", "The columns of every table.", list_columns,
      {
          {"database", "String", [](Row row) -> Value { return row.name.database; }},
          {"table", "String", [](Row row) -> Value { return row.name.table; }},
          {"name", "String", [](Row row) -> Value { return row.column().name; }},
          {"type", "String", [](Row row) -> Value { return row.type().name(); }},
          {"position", "UInt64", [](Row row) -> Value { return row.index + 1; }},
          {"default_kind", "String", [](Row row) -> Value { return default_kind_name(row.column().default_kind); }},
          {"default_expression", "String", [](Row row) -> Value { return sql_or_empty(row.column().default_value); }},
          {"data_compressed_bytes", "UInt64", [](Row row) -> Value { return row.size(&PartColumn::stored_bytes); }},
          {"data_uncompressed_bytes", "UInt64", [](Row row) -> Value { return row.size(&PartColumn::plain_bytes); }},
          {"marks_bytes", "UInt64", [](Row) -> Value { return 0; }},
          {"comment", "String", [](Row row) -> Value { return row.column().comment; }},
          {"is_in_partition_key", "UInt8", [](Row row) -> Value { return row.is_in(row.engine().partition_by); }},
          {"is_in_sorting_key", "UInt8", [](Row row) -> Value { return row.is_in(row.engine().order_by); }},
          {"is_in_primary_key", "UInt8", [](Row row) -> Value { return row.is_in(row.primary_key()); }},
          {"is_in_sampling_key", "UInt8", [](Row row) -> Value { return row.is_in(row.engine().sample_by); }},
          {"compression_codec", "String", [](Row row) -> Value { return row.codec(); }},
          {"character_octet_length", "Nullable(UInt64)",
           [](Row row) -> Value { return measure(row.type()).octet_length; }},
          {"numeric_precision", "Nullable(UInt64)", [](Row row) -> Value { return measure(row.type()).precision; }},
          {"numeric_precision_radix", "Nullable(UInt64)", [](Row row) -> Value { return measure(row.type()).radix; }},
          {"numeric_scale", "Nullable(UInt64)", [](Row row) -> Value { return measure(row.type()).scale; }},
          {"datetime_precision", "Nullable(UInt64)",
           [](Row row) -> Value { return measure(row.type()).datetime_precision; }},
          {"column", "String", [](Row row) -> Value { return row.column().name; }},
      });
}

}  // namespace

void attach_schema_tables(Tables& tables) {
  tables.attach_system_table("databases", databases_table());
  tables.attach_system_table("tables", tables_table());
  tables.attach_system_table("columns", columns_table());
}

}  // namespace varve
