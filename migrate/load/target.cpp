#include "migrate/load/target.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "migrate/tool/client.h"
#include "query/table/definition/nested.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::load {
namespace {

constexpr std::string_view kReplicated = "Replicated";

std::vector<ast::ColumnDefinition> ordinary_columns(const ast::CreateTable& definition) {
  std::vector<ast::ColumnDefinition> columns;
  for (const ast::ColumnDefinition& column : definition.columns) {
    if (column.default_kind != ast::DefaultKind::none && column.default_kind != ast::DefaultKind::default_) continue;
    if (!column.type)
      throw UsageError(fmt::format("--schema must give the type of {}", backquote_if_needed(column.name)));
    std::ranges::move(flatten_nested(column), std::back_inserter(columns));
  }
  return columns;
}

}  // namespace

std::string Target::name() const { return to_sql(definition.name); }

Columns Target::columns() const {
  Columns columns;
  for (const ast::ColumnDefinition& column : ordinary_columns(definition)) {
    const Type type = resolve_type(*column.type);
    columns.push_back({column.name, type.is_nullable() ? type.plain().nullable() : type.plain()});
  }
  return columns;
}

// A member of a Nested column has one too: as many empty values as its neighbours have.
std::vector<bool> Target::has_default() const {
  std::vector<bool> marks;
  for (const ast::ColumnDefinition& column : ordinary_columns(definition)) {
    marks.push_back(column.default_value || column.name.find('.') != std::string::npos);
  }
  return marks;
}

std::string Target::plain_engine() const {
  const std::string& engine = definition.engine.name;
  return engine.starts_with(kReplicated) ? engine.substr(kReplicated.size()) : engine;
}

bool Target::keeps_every_row() const { return plain_engine() == "MergeTree" && definition.engine.ttl.empty(); }

bool Target::depends_on_order() const {
  return plain_engine() == "ReplacingMergeTree" || plain_engine() == "CollapsingMergeTree";
}

std::optional<Target> find_target(Client& client, const ast::TableName& name) {
  const std::string is_it =
      fmt::format("database = {} AND table = {}", quote_string(name.database), quote_string(name.table));
  const auto tables = client.rows("SELECT uuid, create_table_query FROM system.tables WHERE " + is_it);
  if (tables.empty()) return std::nullopt;
  Target target{.definition = *parse_statement(tables[0][1]).as<ast::CreateTable>(), .uuid = tables[0][0]};
  target.definition.name = name;
  if (target.definition.kind != ast::CreateTable::Kind::table) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is a view. Load into a table.", target.name());
  }
  for (const auto& replica : client.rows("SELECT zookeeper_path FROM system.replicas WHERE " + is_it)) {
    target.replication_path = replica[0];
  }
  return target;
}

uint64_t count_rows(Client& client, const Target& target) {
  const std::string sql =
      fmt::format("SELECT count() FROM {} SETTINGS select_sequential_consistency = 1", target.name());
  return std::stoull(client.rows(sql).at(0).at(0));
}

}  // namespace varve::load
