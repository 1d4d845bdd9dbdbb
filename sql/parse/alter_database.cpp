// ALTER DATABASE, which steers a database that follows a source.
#include "sql/keywords.h"
#include "sql/parse/grammar.h"

namespace varve::sql {

void read_alter_database(Cursor& in, ast::Statement& statement) {
  using Kind = ast::AlterDatabase::Kind;
  auto& alter = statement.node.emplace<ast::AlterDatabase>();
  alter.name = in.name("a database name");
  accept_cluster(in, statement);
  if (in.at("MODIFY COMMENT")) in.refuse("ALTER DATABASE ... MODIFY COMMENT");
  alter.kind = in.expect(kAlterDatabaseCommands);
  if (alter.kind == Kind::modify_setting) alter.engine.settings = read_settings(in);
  if (alter.kind == Kind::modify_engine) {
    in.accept("=");
    alter.engine.name = in.name("the name of an engine");
    in.expect("(");
    alter.engine.arguments = read_until(in, ")");
  }
  if (alter.kind == Kind::reload_table || alter.kind == Kind::attach_table) alter.table = in.name("a table name");
  if (alter.kind == Kind::attach_table) {
    in.expect("FROM");
    alter.from = read_table_name(in);
    in.expect("AT");
    alter.position = in.string("the position in quotes");
    in.expect("AS");
    alter.source_definition = in.string("the source's CREATE TABLE in quotes");
  }
}

}  // namespace varve::sql
