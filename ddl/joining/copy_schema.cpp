#include "ddl/joining/copy_schema.h"

#include <algorithm>
#include <tuple>

#include "ddl/detach.h"
#include "query/table/chunk_table.h"
#include "query/table/reserved_names.h"
#include "query/table/tables.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

struct Outcome {
  std::string status;
  std::string note;
};

struct TableToCopy {
  QualifiedName name;  // Without the prefix of a detached table.
  bool is_detached = false;
  TableDefinition definition;

  // Local tables, then those that refer to them, and last the views.
  int stage() const {
    if (definition.query) return 2;
    return definition.engine.name.ends_with("MergeTree") ? 0 : 1;
  }
};

// Ordered so that a table is there before what uses it.
std::vector<TableToCopy> tables_among(const std::vector<MirrorItem>& items) {
  std::vector<TableToCopy> tables;
  for (const MirrorItem& item : items) {
    if (item.kind != MirrorItem::Kind::table) continue;
    const bool is_detached = item.name.starts_with(kDetachedPrefix);
    if (!is_detached && is_hidden_name(item.name)) continue;
    const std::string name = item.name.substr(is_detached ? kDetachedPrefix.size() : 0);
    tables.push_back({{item.database, name}, is_detached, definition_from_text(item.content)});
  }
  std::ranges::sort(tables, {}, [](const TableToCopy& table) { return std::tuple(table.stage(), table.name); });
  return tables;
}

std::vector<ast::CreateDatabase> databases_among(const std::vector<MirrorItem>& items) {
  std::vector<ast::CreateDatabase> databases;
  for (const MirrorItem& item : items) {
    if (item.kind != MirrorItem::Kind::database) continue;
    const ast::Statement statement = parse_statement(item.content);
    const auto* create = statement.as<ast::CreateDatabase>();
    if (!create) throw Error(ErrorCode::CORRUPTED_DATA, "The mirror has no definition of the database {}.", item.id);
    databases.push_back({.name = item.id, .if_not_exists = true, .engine = create->engine, .comment = create->comment});
  }
  std::ranges::sort(databases, {}, &ast::CreateDatabase::name);
  return databases;
}

Outcome copy_database(const ast::CreateDatabase& create, const QueryContext& context) {
  if (context.tables.snapshot()->has_database(create.name)) return {"exists"};
  if (context.tables.engines().find_database_engine(create.engine.name)) {
    return {"skipped", "It follows a source, and ZooKeeper keeps no password. Create it here if this node needs it."};
  }
  return {context.tables.create_database(create, context) ? "created" : "exists"};
}

std::string describe(const TableDefinition& definition) { return to_sql(to_create(definition, {"", "_"})); }

Outcome copy_table(const TableToCopy& table, QueryContext context) {
  context.renew_snapshot();
  if (is_detached(table.name, context)) return {"exists", "It is detached here."};
  if (const TablePtr own = context.snapshot->find(table.name)) {
    const bool is_same = describe(*own->definition(context)) == describe(table.definition);
    return {"exists", is_same ? "" : "Its definition here differs, and was left as it is."};
  }
  // Even a detached view answers to its source's list, and without it that table would take no INSERT here.
  if (table.is_detached && !table.definition.is_materialized_view()) return {"skipped", "It is detached."};

  QualifiedName name = table.name;
  if (table.is_detached) name.table.insert(0, kDetachedPrefix);
  context.tables.create_table(name, table.definition, ast::CreateTable::Mode::create, context);
  if (table.is_detached) return {"created", "It is detached."};
  context.renew_snapshot();
  const std::string path = context.snapshot->get(name)->replication_path();
  return {"created", path.empty() ? "" : "A replica of " + path};
}

}  // namespace

SelectResult create_missing_schema(const std::vector<MirrorItem>& items, const QueryContext& context) {
  std::vector<std::vector<Value>> rows;
  for (const ast::CreateDatabase& database : databases_among(items)) {
    const Outcome outcome = copy_database(database, context);
    rows.push_back({database.name, std::string(), outcome.status, outcome.note});
  }
  for (const TableToCopy& table : tables_among(items)) {
    context.execution.check();
    try {
      const Outcome outcome = copy_table(table, context);
      rows.push_back({table.name.database, table.name.table, outcome.status, outcome.note});
    } catch (Error& error) {
      error.add_place(
          fmt::format("The copy stopped at {}, and goes on from there if it is run again", table.name.text()));
      throw;
    }
  }

  SelectResult result;
  result.columns = {
      {"database", TypeId::string}, {"table", TypeId::string}, {"status", TypeId::string}, {"note", TypeId::string}};
  result.rows = make_chunk_source(make_chunks(result.columns, rows));
  return result;
}

}  // namespace varve
