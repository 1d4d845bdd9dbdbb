// The choice of statement, and those that need no file of their own.
#include "core/error.h"
#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using ast::ObjectKind;
using ast::Statement;

void accept_settings(Cursor& in, Statement& statement) {
  if (!in.accept("SETTINGS")) return;
  for (auto& setting : read_settings(in)) statement.settings.push_back(std::move(setting));
}

ast::TableName read_object_name(Cursor& in, ObjectKind object) {
  return object == ObjectKind::database ? ast::TableName{in.name("a database name"), ""} : read_table_name(in);
}

// TABLE, VIEW or DATABASE, where that may be left out and a table may itself have such a name.
ObjectKind accept_object_kind(Cursor& in) {
  return in.at_name(1) ? in.accept(kObjectKinds).value_or(ObjectKind::table) : ObjectKind::table;
}

// The data begins after the spaces that follow the format's name, and after one line break.
size_t skip_to_data(std::string_view text, size_t offset) {
  offset = std::min(text.find_first_not_of(" \t\f", offset), text.size());
  if (text.substr(offset).starts_with('\r')) ++offset;
  if (text.substr(offset).starts_with('\n')) ++offset;
  return offset;
}

// `head` has the WITH that stood before INSERT, if any.
void read_insert(Cursor& in, ast::Select head, Statement& statement) {
  auto& insert = statement.node.emplace<ast::Insert>();
  in.expect("INTO");
  if (in.at("TABLE") && in.at_name(1) && !in.at_any({"VALUES", "FORMAT", "SELECT"}, 1)) in.take();
  if (in.at("FUNCTION") && in.at_name(1) && in.at("(", 2) && !in.at("VALUES", 1)) {
    in.take();
    std::string function = in.name("a table function");
    in.expect("(");
    insert.function = in.call(function, read_until(in, ")"));
    in.refuse_any({"PARTITION BY"}, "INSERT with ");
  } else {
    insert.table = read_table_name(in);
  }
  if (!at_bracketed_query(in) && in.accept("(")) insert.columns = read_until(in, ")");
  in.refuse_any({"FROM INFILE"}, "INSERT ... ");
  accept_settings(in, statement);

  // Nothing may look at the token after VALUES or after the format's name: that is data.
  if (head.with.empty() && in.accept("VALUES")) {
    insert.format = "Values";
  } else if (head.with.empty() && in.accept("FORMAT")) {
    insert.format = in.name("the name of a format");
  } else {
    insert.select = read_query_with(in, std::move(head));
    return;
  }
  insert.data_offset = skip_to_data(in.text(), in.taken_end());
}

void read_drop(Cursor& in, ast::Drop::Action action, Statement& statement) {
  using Action = ast::Drop::Action;
  in.refuse_any({"DICTIONARY", "FUNCTION", "ROW POLICY", "POLICY", "QUOTA", "SETTINGS PROFILE", "NAMED COLLECTION",
                 "WORKLOAD", "RESOURCE", "ALL TABLES", "TABLES FROM"},
                fmt::format("{} ", phrase_of(kDropActions, action)));
  if (action == Action::drop && in.accept("INDEX")) return read_drop_index(in, statement);
  auto& drop = statement.node.emplace<ast::Drop>();
  drop.action = action;
  drop.temporary = in.accept("TEMPORARY");
  if (action == Action::attach && in.at("MATERIALIZED VIEW")) in.take();
  drop.object = action == Action::truncate ? accept_object_kind(in) : in.expect(kObjectKinds);
  drop.if_exists = in.accept(action == Action::attach ? "IF NOT EXISTS" : "IF EXISTS");
  drop.if_empty = in.accept("IF EMPTY");
  drop.names = read_list(in, [&](Cursor& in) { return read_object_name(in, drop.object); });
  accept_cluster(in, statement);
  if (action == Action::attach && in.at_any({"(", "UUID", "FROM", "ENGINE", "AS", "TO"}))
    in.refuse("ATTACH with a definition");
  drop.permanently = action == Action::detach && in.accept("PERMANENTLY");
  drop.sync = in.accept("SYNC") || in.accept("NO DELAY");
}

void read_rename(Cursor& in, bool exchange, Statement& statement) {
  auto& rename = statement.node.emplace<ast::Rename>();
  rename.exchange = exchange;
  in.refuse_any({"DICTIONARY", "DICTIONARIES"}, exchange ? "EXCHANGE " : "RENAME ");
  if (exchange) {
    in.expect("TABLES");
  } else {
    rename.object = accept_object_kind(in);
  }
  rename.pairs = read_list(in, [&](Cursor& in) {
    ast::Rename::Pair pair;
    pair.if_exists = in.accept("IF EXISTS");
    pair.from = read_object_name(in, rename.object);
    in.expect(exchange ? "AND" : "TO");
    pair.to = read_object_name(in, rename.object);
    return pair;
  });
  accept_cluster(in, statement);
}

void read_optimize(Cursor& in, Statement& statement) {
  auto& optimize = statement.node.emplace<ast::Optimize>();
  in.expect("TABLE");
  optimize.table = read_table_name(in);
  accept_cluster(in, statement);
  optimize.partition = accept_partition(in);
  in.refuse_any({"DRY RUN"}, "OPTIMIZE ... ");
  optimize.final = in.accept("FINAL") || in.accept("FORCE");
  optimize.cleanup = in.accept("CLEANUP");
  optimize.deduplicate = in.accept("DEDUPLICATE");
  if (optimize.deduplicate && in.accept("BY")) optimize.deduplicate_by = read_list(in, read_expression);
}

void read_body(Cursor& in, Statement& statement);

void read_explain(Cursor& in, Statement& statement) {
  const Cursor::Subtree subtree(in);
  auto& explain = statement.node.emplace<ast::Explain>();
  in.refuse_any({"TABLE OVERRIDE", "CURRENT TRANSACTION", "ANALYZE", "EXPLAIN"}, "EXPLAIN ");
  explain.kind = in.accept(kExplainKinds).value_or(ast::Explain::Kind::plan);
  if (in.at("=", 1)) explain.options = read_settings(in);
  auto explained = std::make_shared<Statement>();
  read_body(in, *explained);
  explain.statement = std::move(explained);
}

// ShowCreate and Exists.
template <typename Node>
void read_about_object(Cursor& in, Statement& statement) {
  auto& node = statement.node.emplace<Node>();
  if (in.at_name(1))
    in.refuse_any({"DICTIONARY", "USER", "ROLE", "QUOTA", "ROW POLICY", "POLICY", "SETTINGS PROFILE"}, "The object ");
  node.temporary = in.at_name(1) && in.accept("TEMPORARY");
  node.object = accept_object_kind(in);
  node.name = read_object_name(in, node.object);
}

void read_show(Cursor& in, Statement& statement) {
  using Kind = ast::Show::Kind;
  if (in.accept("CREATE") || in.at_any({"TABLE", "VIEW", "DATABASE"}))
    return read_about_object<ast::ShowCreate>(in, statement);
  in.refuse_any({"DICTIONARIES", "PROFILES", "POLICIES", "QUOTAS", "QUOTA", "ACCESS", "PRIVILEGES", "CLUSTER",
                 "SETTING", "EXTENDED", "FILESYSTEM CACHES"},
                "SHOW ");
  auto& show = statement.node.emplace<ast::Show>();
  show.full = in.accept("FULL");
  show.temporary = in.accept("TEMPORARY");
  show.changed = in.accept("CHANGED");
  show.kind = in.expect(kShowKinds);
  const auto accept_from = [&] { return in.accept("FROM") || in.accept("IN"); };
  const bool of_table = show.kind == Kind::columns || show.kind == Kind::indexes;
  if (of_table) {
    if (!accept_from()) in.fail();
    show.from = read_table_name(in);
  }
  if ((of_table || show.kind == Kind::tables) && accept_from()) show.from.database = in.name("a database name");
  if (const auto function = in.accept(kLikeFunctions)) {
    show.like_function = *function;
    show.pattern = in.string("a pattern in quotes");
  }
  if (in.accept("WHERE")) show.where = read_expression(in);
  if (in.accept("LIMIT")) show.limit = read_expression(in);
}

void read_describe(Cursor& in, Statement& statement) {
  auto& describe = statement.node.emplace<ast::Describe>();
  if (in.at("TABLE") && (in.at_name(1) || in.at("(", 1))) in.take();
  if (at_query(in)) {
    describe.source.subquery = read_query(in);
  } else {
    describe.source = read_table_source(in);
  }
}

void refuse_access_statement(Cursor& in) {
  for (const std::string_view phrase : {"CREATE USER", "ALTER USER", "DROP USER", "CREATE ROLE", "ALTER ROLE",
                                        "DROP ROLE", "GRANT", "REVOKE", "SHOW GRANTS", "SHOW USERS", "SHOW ROLES"}) {
    if (!in.at(phrase)) continue;
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "{} is not implemented. Users and their rights are under `users` in the configuration file, which "
                "SYSTEM RELOAD CONFIG reads again.",
                phrase);
  }
}

void read_check(Cursor& in, Statement& statement) {
  auto& check = statement.node.emplace<ast::Check>();
  in.refuse_any({"DATABASE", "GRANT"}, "CHECK ");
  if (in.accept("ALL TABLES")) return;
  in.expect("TABLE");
  check.table = read_table_name(in);
  check.partition = accept_partition(in);
}

void read_system(Cursor& in, Statement& statement) {
  using Kind = ast::System::Kind;
  auto& system = statement.node.emplace<ast::System>();
  const auto kind = in.accept(kSystemCommands);
  if (!kind && !in.at(TokenKind::word)) in.fail();
  if (!kind) {
    std::string words = "SYSTEM";
    for (size_t i = 0; i < 4 && in.at(TokenKind::word, i); ++i) words += ' ' + std::string(in.peek(i).text);
    in.refuse(words);
  }
  system.kind = *kind;
  const bool may_name_table = system.kind != Kind::reload_config;
  in.refuse_any({"ON VOLUME"}, "SYSTEM ... ");
  accept_cluster(in, statement);
  if (system.kind == Kind::drop_replica) {
    system.replica = in.string("the replica's name in quotes");
    if (in.accept("FROM TABLE")) {
      system.table = read_table_name(in);
    } else if (in.accept("FROM DATABASE")) {
      system.table.database = in.name("a database");
    } else if (in.accept("FROM ZKPATH")) {
      system.zookeeper_path = in.string("the table's path in quotes");
      if (system.zookeeper_path.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "The path after ZKPATH is empty.");
    }
  } else if (system.kind == Kind::copy_schema) {
    in.expect("FROM");
    system.replica = in.string("the node's name in quotes");
  } else if (system.kind == Kind::flush_logs) {
    if (at_bare_alias(in)) read_list(in, read_table_name);  // Flushing every log covers those that are named.
  } else if ((may_name_table && in.at_name() && !in.at_any({"SETTINGS", "FORMAT"})) ||
             system.kind == Kind::sync_replica) {
    system.table = read_table_name(in);
  }
  accept_cluster(in, statement);
  // These ask for less than a full synchronization, which therefore serves for them.
  if (system.kind == Kind::sync_replica && in.at_any({"LIGHTWEIGHT", "PULL", "STRICT"})) in.take();
}

void read_kill(Cursor& in, Statement& statement) {
  auto& kill = statement.node.emplace<ast::KillQuery>();
  in.refuse_any({"MUTATION", "TRANSACTION"}, "KILL ");
  in.expect("QUERY");
  accept_cluster(in, statement);
  in.expect("WHERE");
  kill.where = read_expression(in);
  in.refuse_any({"TEST"}, "KILL QUERY ... ");
  kill.sync = in.accept("SYNC");
  if (!kill.sync) in.accept("ASYNC");
}

void read_set(Cursor& in, Statement& statement) {
  if (!in.at("=", 1)) in.refuse_any({"ROLE", "DEFAULT ROLE", "TRANSACTION"}, "SET ");
  statement.node = ast::Set{};
  statement.settings = read_settings(in);
}

void read_use(Cursor& in, Statement& statement) {
  if (in.at("DATABASE") && in.at_name(1)) in.take();
  statement.node = ast::Use{in.name("a database name")};
}

using Mode = ast::CreateTable::Mode;

constexpr Keyword<void (*)(Cursor&, Statement&)> kStatements[] = {
    {"INSERT", [](Cursor& in, Statement& out) { read_insert(in, {}, out); }},
    {"CREATE OR REPLACE", [](Cursor& in, Statement& out) { read_create(in, Mode::or_replace, out); }},
    {"CREATE", [](Cursor& in, Statement& out) { read_create(in, Mode::create, out); }},
    {"REPLACE", [](Cursor& in, Statement& out) { read_create(in, Mode::replace, out); }},
    {"ALTER", read_alter},
    {"DELETE FROM", read_delete},
    {"UPDATE", read_update},
    {"RENAME", [](Cursor& in, Statement& out) { read_rename(in, false, out); }},
    {"EXCHANGE", [](Cursor& in, Statement& out) { read_rename(in, true, out); }},
    {"OPTIMIZE", read_optimize},
    {"EXPLAIN", read_explain},
    {"SHOW", read_show},
    {"EXISTS", read_about_object<ast::Exists>},
    {"DESCRIBE", read_describe},
    {"DESC", read_describe},
    {"CHECK", read_check},
    {"SYSTEM", read_system},
    {"KILL", read_kill},
    {"BACKUP", [](Cursor& in, Statement& out) { read_backup(in, false, out); }},
    {"RESTORE", [](Cursor& in, Statement& out) { read_backup(in, true, out); }},
    {"UNDROP", read_undrop},
    {"SET", read_set},
    {"USE", read_use},
};

// A statement without its final FORMAT and SETTINGS.
void read_body(Cursor& in, Statement& statement) {
  if (in.at_any({"SELECT", "WITH", "FROM", "("})) {
    ast::Select head = accept_with(in);
    if (in.at("INSERT") && in.accept("INSERT")) return read_insert(in, std::move(head), statement);
    statement.node = *read_query_with(in, std::move(head));
    return;
  }
  refuse_access_statement(in);
  in.refuse_any({"WATCH", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK"});
  if (const auto action = in.accept(kDropActions)) return read_drop(in, *action, statement);
  const auto read = in.accept(kStatements);
  if (!read) in.fail("SELECT");
  (*read)(in, statement);
}

}  // namespace

Statement read_statement(Cursor& in) {
  Statement statement;
  if (in.at(TokenKind::end) || in.at(";")) in.reject("the query is empty");
  read_body(in, statement);
  if (const auto* insert = statement.as<ast::Insert>(); insert && insert->data_offset) return statement;

  in.refuse_any({"INTO OUTFILE", "PARALLEL WITH"});
  accept_settings(in, statement);
  if (in.accept("FORMAT")) statement.format = in.name("the name of a format");
  accept_settings(in, statement);
  const bool closed = in.at(";");
  while (in.at(";")) in.take();
  if (in.at(TokenKind::end)) return statement;
  if (closed) in.reject("multi-statements are not allowed; send each statement by itself");
  in.fail("the end of the query");
}

void accept_cluster(Cursor& in, Statement& statement) {
  if (!in.accept("ON CLUSTER")) return;
  statement.cluster = in.at(TokenKind::string) ? in.string("a cluster name") : in.name("a cluster name");
  if (statement.cluster.empty()) in.reject("the name of a cluster cannot be empty");
}

}  // namespace varve::sql
