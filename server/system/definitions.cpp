#include "server/system/definitions.h"

#include "core/error.h"
#include "query/table/reserved_names.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {

ast::CreateDatabase database_definition(const TablesSnapshot& snapshot, const std::string& name) {
  ast::CreateDatabase create;
  if (const DatabaseState* state = snapshot.catalog().find_database(name)) {
    create = std::get<ast::CreateDatabase>(parse_statement(state->definition).node);
  }
  create.name = name;
  create.if_not_exists = false;
  if (create.engine.name.empty()) create.engine.name = "Atomic";
  return create;
}

DefinitionPtr definition_or_empty(const Table& table, const QueryContext& context) {
  try {
    return table.definition(context);
  } catch (const Error& error) {
    return std::make_shared<TableDefinition>(TableDefinition{.comment = error.message()});
  }
}

ast::CreateTable create_statement(const TableDefinition& definition, const ast::TableName& name,
                                  const QueryContext& context) {
  ast::CreateTable create = to_create(definition, name);
  create.temporary = name.database.empty();
  const TablePtr inner = context.snapshot->find({name.database, inner_table_name(name.table)});
  if (!inner || !definition.is_materialized_view()) return create;
  ast::CreateTable whole = to_create(*definition_or_empty(*inner, context), name);
  whole.kind = create.kind;
  whole.as_select = create.as_select;
  whole.comment = create.comment;
  return whole;
}

std::string_view default_kind_name(ast::DefaultKind kind) {
  switch (kind) {
    case ast::DefaultKind::none: return "";
    case ast::DefaultKind::default_: return "DEFAULT";
    case ast::DefaultKind::materialized: return "MATERIALIZED";
    case ast::DefaultKind::alias: return "ALIAS";
    case ast::DefaultKind::ephemeral: return "EPHEMERAL";
  }
  VARVE_UNREACHABLE();
}

std::string sql_or_empty(const ast::ExpressionPtr& expression) { return expression ? to_sql(*expression) : ""; }

}  // namespace varve
