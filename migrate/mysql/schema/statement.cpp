#include "migrate/mysql/schema/statement.h"

#include "core/error.h"
#include "core/text/strings.h"
#include "migrate/mysql/schema/tokens.h"

namespace varve::mysql {
namespace {

using Meaning = StatementMeaning::Kind;

class Interpreter {
 public:
  explicit Interpreter(const LoggedStatement& statement)
      : database_(statement.database), in_(statement.text, statement.has_backslash_escapes) {}

  StatementMeaning run() {
    if (in_.accept("SET STATEMENT")) skip_past("FOR");
    meaning_.kind = read();
    return std::move(meaning_);
  }

 private:
  Meaning read() {
    if (in_.accept("BEGIN")) return Meaning::begin;
    if (in_.accept("COMMIT")) return Meaning::commit;
    if (in_.accept("ROLLBACK")) return in_.at_end() ? Meaning::rollback : Meaning::rollback_to_savepoint;
    if (in_.accept("XA")) return read_xa();
    if (in_.accept("CREATE")) return read_create();
    if (in_.accept("ALTER")) return read_alter();
    if (in_.accept("DROP")) return read_drop();
    if (in_.accept_any({"RENAME TABLE", "RENAME TABLES"})) return read_rename();
    if (in_.accept_any({"TRUNCATE TABLE", "TRUNCATE"})) return read_tables(Meaning::truncate);
    if (in_.accept_any({"REPAIR TABLE", "REPAIR TABLES"})) return read_tables(Meaning::replace);
    const bool is_harmless =
        in_.at_end() || in_.at_any({"SAVEPOINT", "RELEASE", "GRANT", "REVOKE", "RENAME USER", "SET PASSWORD",
                                    "SET DEFAULT ROLE", "FLUSH", "ANALYZE", "OPTIMIZE", "INSTALL", "UNINSTALL"});
    return is_harmless ? Meaning::harmless : Meaning::unknown;
  }

  Meaning read_xa() {
    const std::string verb = to_upper(in_.take().text);
    while (!in_.at_end() && !in_.at("ONE PHASE")) meaning_.xid += in_.take().text;
    if (verb == "START") return Meaning::xa_start;
    if (verb == "END") return Meaning::xa_end;
    if (verb == "COMMIT") return Meaning::xa_commit;
    return verb == "ROLLBACK" ? Meaning::xa_rollback : Meaning::unknown;
  }

  Meaning read_create() {
    const bool replaces = in_.accept("OR REPLACE");
    if (replaces && in_.accept_any({"DATABASE", "SCHEMA"})) return read_dropped_database();
    // Under binlog_format = ROW the query is left out. Here it may call a function that writes.
    if (in_.at_any({"TABLE", "TEMPORARY TABLE"}) && has_query()) return Meaning::unknown;
    if (in_.accept("TABLE"))
      return read_tables(in_.accept("IF NOT EXISTS") ? Meaning::create_if_missing : Meaning::replace);
    const bool is_unique = in_.accept("UNIQUE");
    in_.accept_any({"FULLTEXT", "SPATIAL", "VECTOR"});
    return (is_unique || replaces) && in_.at("INDEX") ? read_indexed_table() : Meaning::harmless;
  }

  Meaning read_drop() {
    if (in_.accept_any({"DATABASE", "SCHEMA"})) return read_dropped_database();
    if (in_.accept_any({"TABLE", "TABLES"})) return read_tables(Meaning::drop);
    return in_.at("INDEX") ? read_indexed_table() : Meaning::harmless;
  }

  Meaning read_alter() {
    in_.accept("ONLINE");
    in_.accept("IGNORE");
    if (!in_.accept("TABLE")) return Meaning::harmless;
    in_.accept("IF EXISTS");
    meaning_.tables.push_back(read_name());
    while (!in_.at_end()) {
      if (in_.accept("TABLE")) {
        meaning_.tables.push_back(read_name());
      } else if (!in_.at_any({"RENAME COLUMN", "RENAME INDEX", "RENAME KEY"}) && in_.accept("RENAME")) {
        in_.accept_any({"TO", "AS", "="});
        meaning_.new_name = read_name();
      } else {
        in_.skip();
      }
    }
    return Meaning::alter;
  }

  Meaning read_rename() {
    in_.accept("IF EXISTS");
    do {
      meaning_.tables.push_back(read_name());
      skip_past("TO");
      meaning_.tables.push_back(read_name());
    } while (in_.accept(","));
    return Meaning::rename;
  }

  Meaning read_dropped_database() {
    in_.accept("IF EXISTS");
    meaning_.tables.push_back({.database = in_.name()});
    return Meaning::drop_database;
  }

  Meaning read_indexed_table() {
    skip_past("ON");
    return read_tables(Meaning::alter);
  }

  Meaning read_tables(Meaning meaning) {
    in_.accept("IF EXISTS");
    do {
      meaning_.tables.push_back(read_name());
    } while (in_.accept(","));
    return meaning;
  }

  TableName read_name() {
    std::string first = in_.name();
    return in_.accept(".") ? TableName{std::move(first), in_.name()} : TableName{database_, std::move(first)};
  }

  bool has_query() const {
    for (Tokens rest = in_; !rest.at_end(); rest.take()) {
      if (rest.at("SELECT")) return true;
    }
    return false;
  }

  void skip_past(std::string_view word) {
    while (!in_.accept(word)) in_.skip();
  }

  const std::string& database_;
  Tokens in_;
  StatementMeaning meaning_;
};

}  // namespace

StatementMeaning interpret(const LoggedStatement& statement) {
  try {
    return Interpreter(statement).run();
  } catch (const Error&) {
    return {.kind = Meaning::unknown};
  }
}

bool concerns_database(const LoggedStatement& statement, std::string_view database) {
  if (equals_ignoring_case(statement.database, database)) return true;
  try {
    for (Tokens in(statement.text, statement.has_backslash_escapes); in.peek().kind != Token::Kind::end;) {
      const Token token = in.take();
      if (token.is_name() && equals_ignoring_case(token.text, database) && in.at(".")) return true;
    }
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace varve::mysql
