// information_schema: the SQL standard's views of the catalog, with the additions that MySQL's tools expect.
//
// Each database, view and column has its name twice: in small letters and in capitals.
#include "core/text/strings.h"
#include "query/table/tables.h"
#include "server/system/system_tables.h"
#include "sql/parser.h"

namespace varve {
namespace {

constexpr const char* kText = "String";
constexpr const char* kOptionalText = "Nullable(String)";
constexpr const char* kOptionalNumber = "Nullable(UInt64)";
constexpr const char* kAnswer = "Enum8('NO' = 0, 'YES' = 1)";

struct ViewColumn {
  const char* name;
  const char* value = "NULL";
  const char* type = kOptionalText;
};

struct SchemaView {
  const char* name;
  const char* source;  // What follows FROM.
  std::vector<ViewColumn> columns;
};

SchemaView schemata() {
  return {"schemata",
          "system.databases",
          {
              {"catalog_name", "name", kText},
              {"schema_name", "name", kText},
              {"schema_owner", "'default'", kText},
              {"default_character_set_catalog"},
              {"default_character_set_schema"},
              {"default_character_set_name"},
              {"sql_path"},
          }};
}

SchemaView tables() {
  return {"tables",
          "system.tables",
          {
              {"table_catalog", "database", kText},
              {"table_schema", "database", kText},
              {"table_name", "name", kText},
              {"table_type",
               "multiIf(is_temporary, 'LOCAL TEMPORARY', engine LIKE '%View', 'VIEW', engine LIKE 'System%', "
               "'SYSTEM VIEW', 'BASE TABLE')",
               kText},
              {"table_rows", "total_rows", kOptionalNumber},
              {"data_length", "total_bytes", kOptionalNumber},
              {"index_length", "0", kOptionalNumber},  // A part holds its indexes, so data_length counts them.
              {"table_collation", "'utf8mb4_0900_ai_ci'"},
              {"table_comment", "comment"},
          }};
}

SchemaView columns() {
  return {"columns",
          "system.columns",
          {
              {"table_catalog", "database", kText},
              {"table_schema", "database", kText},
              {"table_name", "`table`", kText},
              {"column_name", "name", kText},
              {"ordinal_position", "position", "UInt64"},
              {"column_default", "default_expression", kText},
              {"is_nullable", "type LIKE 'Nullable(%' OR type LIKE 'LowCardinality(Nullable(%'", kText},
              {"data_type", "type", kText},
              {"character_maximum_length", "character_octet_length", kOptionalNumber},
              {"character_octet_length", "character_octet_length", kOptionalNumber},
              {"numeric_precision", "numeric_precision", kOptionalNumber},
              {"numeric_precision_radix", "numeric_precision_radix", kOptionalNumber},
              {"numeric_scale", "numeric_scale", kOptionalNumber},
              {"datetime_precision", "datetime_precision", kOptionalNumber},
              {"character_set_catalog"},
              {"character_set_schema"},
              {"character_set_name"},
              {"collation_catalog"},
              {"collation_schema"},
              {"collation_name"},
              {"domain_catalog"},
              {"domain_schema"},
              {"domain_name"},
              {"extra",
               "multiIf(default_kind = 'DEFAULT', 'DEFAULT_GENERATED', default_kind = 'MATERIALIZED', "
               "'STORED GENERATED', default_kind = 'ALIAS', 'VIRTUAL GENERATED', '')"},
              {"column_comment", "comment", kText},
              {"column_type", "type", kText},
          }};
}

SchemaView views() {
  return {"views",
          "system.tables WHERE engine LIKE '%View'",
          {
              {"table_catalog", "database", kText},
              {"table_schema", "database", kText},
              {"table_name", "name", kText},
              {"view_definition", "as_select", kText},
              {"check_option", "'NONE'", kText},
              {"is_updatable", "0", kAnswer},
              {"is_insertable_into", "engine = 'MaterializedView'", kAnswer},
              {"is_trigger_updatable", "0", kAnswer},
              {"is_trigger_deletable", "0", kAnswer},
              {"is_trigger_insertable_into", "0", kAnswer},
          }};
}

SchemaView key_column_usage() {
  return {"key_column_usage",
          "system.columns WHERE is_in_primary_key",
          {
              {"constraint_catalog", "'def'", kText},
              {"constraint_schema", "database", kText},
              {"constraint_name", "'PRIMARY'"},
              {"table_catalog", "'def'", kText},
              {"table_schema", "database", kText},
              {"table_name", "`table`", kText},
              {"column_name", "name"},
              {"ordinal_position", "1", "UInt32"},
              {"position_in_unique_constraint", "NULL", "Nullable(UInt32)"},
              {"referenced_table_schema"},
              {"referenced_table_name"},
              {"referenced_column_name"},
          }};
}

// Of things that Varve does not have.
SchemaView empty_view(const char* name, std::initializer_list<const char*> column_names) {
  SchemaView view{name, "system.one WHERE 0"};
  for (const char* column : column_names) view.columns.push_back({column});
  return view;
}

std::vector<SchemaView> all_views() {
  return {
      schemata(),
      tables(),
      columns(),
      views(),
      key_column_usage(),
      {"engines",
       "system.table_engines",
       {{"engine", "name", kText}, {"support", "if(name = 'MergeTree', 'DEFAULT', 'YES')", kText}}},
      {"character_sets",
       "system.one",
       {{"character_set_name", "arrayJoin(['utf8', 'utf8mb4', 'ascii', 'binary'])", kText}}},
      empty_view("collations", {"collation_name"}),
      empty_view("referential_constraints",
                 {"constraint_catalog", "constraint_schema", "constraint_name", "unique_constraint_catalog",
                  "unique_constraint_schema", "unique_constraint_name", "match_option", "update_rule", "delete_rule",
                  "table_name", "referenced_table_name"}),
      empty_view("statistics",
                 {"table_catalog", "table_schema", "table_name", "non_unique", "index_schema", "index_name",
                  "seq_in_index", "column_name", "collation", "cardinality", "sub_part", "packed", "nullable",
                  "index_type", "comment", "index_comment", "is_visible", "expression"}),
  };
}

DefinitionPtr define(const SchemaView& view) {
  Columns declared;
  std::vector<std::string> selected;
  for (const bool in_capitals : {false, true}) {
    for (const ViewColumn& column : view.columns) {
      declared.push_back({in_capitals ? to_upper(column.name) : column.name, parse_type(column.type)});
      selected.push_back(fmt::format("{} AS {}", column.value, backquote(declared.back().name)));
    }
  }
  auto definition = std::make_shared<TableDefinition>(*define_fixed_table("View", declared));
  definition->query = parse_query(fmt::format("SELECT {} FROM {}", join(selected, ", "), view.source));
  return definition;
}

class BuiltinView final : public Table {
 public:
  explicit BuiltinView(DefinitionPtr definition) : definition_(std::move(definition)) {}

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return definition_; }

 private:
  const DefinitionPtr definition_;
};

}  // namespace

void attach_information_schema(Tables& tables) {
  for (const SchemaView& view : all_views()) {
    const TablePtr table = std::make_shared<BuiltinView>(define(view));
    for (const std::string_view database : kInformationSchemas) {
      tables.attach_builtin_table({std::string(database), view.name}, table);
      tables.attach_builtin_table({std::string(database), to_upper(view.name)}, table);
    }
  }
}

}  // namespace varve
