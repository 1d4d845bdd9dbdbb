#include "migrate/follow/definitions.h"

#include "core/text/strings.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/schema/translate.h"
#include "sql/ast/statement.h"
#include "sql/printer.h"

namespace varve::follow {
namespace {

TableDefinition define(const mysql::Table& schema) {
  if (schema.name.starts_with('.')) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The name {} starts with a dot, as only the server's own may.",
                backquote(schema.name));
  }
  const mysql::RowBuilder checks_charsets(schema);
  TableDefinition definition = define_table(mysql::translate_table(schema, mysql::Layout::followed), {});
  definition.is_followed = true;
  return definition;
}

std::string create_text(const TableDefinition& definition) {
  return to_sql(ast::Statement{to_create(definition, {.table = "t"})});
}

}  // namespace

FollowedTable make_table(mysql::Table schema) {
  FollowedTable table{.id = TableId::generate()};
  table.definition = std::make_shared<TableDefinition>(define(schema));
  table.schema = std::make_shared<mysql::Table>(std::move(schema));
  return table;
}

FollowedTable alter_table(FollowedTable table, const mysql::LoggedStatement& statement) {
  mysql::AlteredTable altered = mysql::alter_table(*table.schema, statement);
  const TableDefinition& before = *table.definition;
  TableDefinition after = define(altered.table);
  after.version = before.version + 1;
  after.layout_version = before.layout_version;
  after.time_zone = before.time_zone;
  after.next_column_id = before.next_column_id;
  for (size_t i = 0; i < after.columns.size(); ++i) {
    TableColumn& column = after.columns[i];
    if (i >= altered.origins.size()) {
      column = before.column(column.name);  // _sign or _version.
    } else if (const auto& [position, value] = altered.origins[i]; position) {
      column.id = before.columns[*position].id;
      column.absent_value = before.columns[*position].absent_value;
    } else {
      column.id = after.next_column_id++;
      if (!value.is_null()) column.absent_value = value;
    }
  }
  table.definition = std::make_shared<TableDefinition>(std::move(after));
  table.schema = std::make_shared<mysql::Table>(std::move(altered.table));
  return table;
}

FollowedTable adopt_table(mysql::Table schema, TableId id, TableDefinition loaded, mysql::Position position) {
  const std::string expected = create_text(define(schema));
  if (loaded.is_followed || create_text(loaded) != expected) {
    throw Error(ErrorCode::INCOMPATIBLE_COLUMNS, "The table to attach must be an ordinary one, defined as: {}",
                expected);
  }
  loaded.is_followed = true;
  ++loaded.version;
  FollowedTable table{.phase = Phase::catching_up, .id = id, .from = std::move(position)};
  table.definition = std::make_shared<TableDefinition>(std::move(loaded));
  table.schema = std::make_shared<mysql::Table>(std::move(schema));
  return table;
}

}  // namespace varve::follow
