// system.settings, system.functions, system.formats and their kin: what this release can do.
#include "core/error.h"
#include "core/text/strings.h"
#include "expr/aggregates/registry.h"
#include "expr/registry.h"
#include "formats/format.h"
#include "query/table/constant_table.h"
#include "query/table/tables.h"
#include "server/system/row_table.h"
#include "server/system/system_tables.h"
#include "sql/keyword_list.h"
#include "sql/type_families.h"

namespace varve {
namespace {

struct SettingRow : SettingDescription {
  bool is_locked;
};

std::vector<SettingRow> list_settings(const QueryContext& context) {
  std::vector<SettingRow> rows;
  for (const SettingDescription& setting : context.settings.describe()) {
    rows.push_back({setting, context.settings.readonly == 1});
  }
  return rows;
}

TablePtr settings_table() {
  using Row = const SettingRow&;
  return RowTable<SettingRow>::make(
      "SystemSettings", "The settings of the current statement.", list_settings,
      {
          {"name", "String", [](Row row) -> Value { return row.name; }},
          {"value", "String", [](Row row) -> Value { return row.value; }},
          {"changed", "UInt8", [](Row row) -> Value { return row.value != row.default_value; }},
          {"description", "String", [](Row row) -> Value { return row.description; }},
          {"readonly", "UInt8", [](Row row) -> Value { return row.is_locked; }},
          {"type", "String", [](Row row) -> Value { return row.type; }},
          {"default", "String", [](Row row) -> Value { return row.default_value; }},
      });
}

struct FunctionRow {
  std::string name;
  std::string alias_to;
  bool is_aggregate = false;
  bool ignores_case = false;
  std::string summary;
  std::string example;
  std::string family;
};

void add_with_aliases(FunctionRow function, const std::vector<std::string>& aliases, std::vector<FunctionRow>& rows) {
  rows.push_back(function);
  function.alias_to = function.name;
  for (const std::string& alias : aliases) {
    function.name = alias;
    rows.push_back(function);
  }
}

std::vector<FunctionRow> list_functions(const QueryContext& /*context*/) {
  std::vector<FunctionRow> rows;
  for (const ScalarFunction& function : FunctionRegistry::instance().functions()) {
    add_with_aliases({.name = function.name,
                      .ignores_case = function.ignores_case,
                      .summary = function.summary,
                      .example = fmt::format("SELECT {} -- {}", function.example.call, function.example.result),
                      .family = function.family},
                     function.aliases, rows);
  }
  for (const AggregateDefinition& function : aggregate_definitions()) {
    add_with_aliases(
        {.name = function.name,
         .is_aggregate = true,
         .ignores_case = function.ignores_case,
         .summary = function.summary,
         .example = fmt::format("SELECT {} FROM numbers(5) -- {}", function.example.call, function.example.result),
         .family = "Aggregates"},
        function.aliases, rows);
  }
  return rows;
}

TablePtr functions_table() {
  using Row = const FunctionRow&;
  return RowTable<FunctionRow>::make(
      "SystemFunctions", "Every scalar and aggregate function.", list_functions,
      {
          {"name", "String", [](Row row) -> Value { return row.name; }},
          {"is_aggregate", "UInt8", [](Row row) -> Value { return row.is_aggregate; }},
          {"case_insensitive", "UInt8", [](Row row) -> Value { return row.ignores_case; }},
          {"alias_to", "String", [](Row row) -> Value { return row.alias_to; }},
          {"create_query", "String", [](Row) -> Value { return ""; }},
          {"origin", "Enum8('System' = 0, 'SQLUserDefined' = 1)", [](Row) -> Value { return 0; }},
          {"description", "String", [](Row row) -> Value { return row.summary; }},
          {"syntax", "String", [](Row) -> Value { return ""; }},
          {"arguments", "String", [](Row) -> Value { return ""; }},
          {"returned_value", "String", [](Row) -> Value { return ""; }},
          {"examples", "String", [](Row row) -> Value { return row.example; }},
          {"categories", "String", [](Row row) -> Value { return row.family; }},
      });
}

std::vector<Format> list_formats(const QueryContext& /*context*/) {
  return {all_formats().begin(), all_formats().end()};
}

TablePtr formats_table() {
  using Row = const Format&;
  return RowTable<Format>::make("SystemFormats", "The formats of input and output.", list_formats,
                                {
                                    {"name", "String", [](Row row) -> Value { return row.name; }},
                                    {"is_input", "UInt8", [](Row row) -> Value { return row.make_reader != nullptr; }},
                                    {"is_output", "UInt8", [](Row row) -> Value { return row.make_writer != nullptr; }},
                                    {"content_type", "String", [](Row row) -> Value { return row.content_type; }},
                                });
}

std::vector<TableEngine> list_engines(const QueryContext& context) {
  std::vector<TableEngine> engines;
  for (const auto& [name, engine] : context.tables.engines().all()) engines.push_back(engine);
  return engines;
}

TablePtr engines_table() {
  using Row = const TableEngine&;
  return RowTable<TableEngine>::make("SystemTableEngines", "The table engines.", list_engines,
                                     {
                                         {"name", "String", [](Row row) -> Value { return row.name; }},
                                         {"description", "String", [](Row row) -> Value { return row.summary; }},
                                     });
}

TablePtr type_families_table() {
  using Row = const TypeFamily&;
  return RowTable<TypeFamily>::make(
      "SystemDataTypeFamilies", "The names of the data types.", [](const QueryContext&) { return type_families(); },
      {
          {"name", "String", [](Row row) -> Value { return row.name; }},
          {"case_insensitive", "UInt8", [](Row row) -> Value { return row.ignores_case; }},
          {"alias_to", "String", [](Row row) -> Value { return row.alias_to; }},
      });
}

TablePtr keywords_table() {
  using Row = const std::string_view&;
  return RowTable<std::string_view>::make("SystemKeywords", "The words of SQL.",
                                          [](const QueryContext&) { return split(sql::kKeywordList, ' '); },
                                          {{"keyword", "String", [](Row row) -> Value { return std::string(row); }}});
}

// Varve has no projections, but schema tools ask for them.
TablePtr projections_table() {
  Columns columns;
  for (const char* name : {"database", "table", "name", "type", "query"}) columns.push_back({name, TypeId::string});
  columns.push_back({"settings", Type::map(TypeId::string, TypeId::string)});
  return std::make_shared<ConstantTable>("SystemProjections", columns, std::vector<Chunk>());
}

}  // namespace

void attach_feature_tables(Tables& tables) {
  tables.attach_system_table("settings", settings_table());
  tables.attach_system_table("functions", functions_table());
  tables.attach_system_table("formats", formats_table());
  tables.attach_system_table("table_engines", engines_table());
  tables.attach_system_table("data_type_families", type_families_table());
  tables.attach_system_table("keywords", keywords_table());
  tables.attach_system_table("projections", projections_table());
}

}  // namespace varve
