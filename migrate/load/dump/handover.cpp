#include "migrate/load/dump/handover.h"

#include "core/text/strings.h"
#include "migrate/follow/options.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::load {
namespace {

using Kind = ast::AlterDatabase::Kind;

ast::Engine engine_without_tables(const std::string& database, const mysql::Login& source) {
  const bool is_ipv6 = source.host.find(':') != std::string::npos;
  const std::string address = fmt::format("{}:{}", is_ipv6 ? '[' + source.host + ']' : source.host, source.port);
  ast::Engine engine{.name = std::string(follow::kEngineName)};
  for (const std::string& text : {address, database, source.user, source.password}) {
    engine.arguments.push_back(ast::make_literal(text));
  }
  engine.settings.push_back({"table_filter", "!*.*"});
  if (source.tls != mysql::Login().tls) engine.settings.push_back({"ssl_mode", mysql::tls_name(source.tls)});
  if (!source.ca_file.empty()) engine.settings.push_back({"ssl_ca", source.ca_file});
  return engine;
}

}  // namespace

Handover::Handover(Client& client, std::string database, const std::string& source_database, const mysql::Login& source)
    : client_(client), database_(std::move(database)) {
  client_.execute(
      to_sql(ast::Statement{ast::CreateDatabase{database_, true, engine_without_tables(source_database, source)}}));
  const ast::Engine found = engine();
  if (found.name == follow::kEngineName && follow::read_options(found).database == source_database) return;
  throw Error(ErrorCode::DATABASE_ALREADY_EXISTS,
              "The database {} exists, and does not follow {} of MySQL. Drop it, or name another with --into.",
              backquote(database_), backquote(source_database));
}

ast::Engine Handover::engine() {
  const std::string text = client_.rows("SHOW CREATE DATABASE " + backquote(database_)).at(0).at(0);
  return std::get<ast::CreateDatabase>(parse_statement(text).node).engine;
}

void Handover::alter(ast::AlterDatabase statement) {
  statement.name = database_;
  const std::string sql = to_sql(ast::Statement{std::move(statement)});
  client_.send({.sql = sql, .parameters = {{"max_query_size", std::to_string(2 * sql.size())}}});
}

bool Handover::has(const std::string& table) {
  const std::string sql = fmt::format("SELECT 1 FROM system.followed_tables WHERE database = {} AND table = {}",
                                      quote_string(database_), quote_string(table));
  return !client_.rows(sql + " AND state != 'refused'").empty();
}

void Handover::attach(const std::string& table, const ast::TableName& loaded, const mysql::Position& position,
                      const std::string& source_definition) {
  alter({.kind = Kind::attach_table,
         .table = table,
         .from = loaded,
         .position = position.text(),
         .source_definition = source_definition});
}

void Handover::have_copied(const std::string& table) {
  ast::Engine changed = engine();
  follow::want_table(changed, table);
  if (!changed.settings.empty()) alter({.kind = Kind::modify_setting, .engine = {.settings = changed.settings}});
}

bool Handover::wait_until_current() try {
  alter({.kind = Kind::sync});
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::TIMEOUT_EXCEEDED && error.code() != ErrorCode::ABORTED) throw;
  return false;
}

}  // namespace varve::load
