// CREATE, and the parts of a table's definition that ALTER shares with it.
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using Mode = ast::CreateTable::Mode;

ast::Expressions read_codecs(Cursor& in) {
  in.expect("CODEC (");
  return read_until(in, ")");
}

bool at_column_property(Cursor& in) {
  return in.at_any({"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "COMMENT", "CODEC", "TTL", "NULL", "NOT NULL",
                    "PRIMARY KEY", "SETTINGS", "STATISTICS", "COLLATE", "AUTO_INCREMENT", "FIRST", "AFTER"});
}

void accept_nullability(Cursor& in, ast::ColumnDefinition& column) {
  if (!in.at_any({"NULL", "NOT NULL"})) return;
  if (!column.type) in.fail("a data type");
  if (column.type->name == "Nullable") in.reject("a Nullable type cannot also be NULL or NOT NULL");
  if (in.accept("NOT NULL")) return;
  in.take();
  ast::TypeArgument inner;
  inner.type = column.type;
  column.type = std::make_shared<ast::DataType>(ast::DataType{"Nullable", {std::move(inner)}});
}

void accept_default(Cursor& in, ast::ColumnDefinition& column) {
  column.default_kind = in.accept(kDefaultKinds).value_or(ast::DefaultKind::none);
  if (column.default_kind == ast::DefaultKind::none) return;
  const bool at_end = in.at_any({",", ")", ";", "COMMENT", "CODEC"}) || in.at(TokenKind::end);
  if (column.default_kind != ast::DefaultKind::ephemeral || !at_end) column.default_value = read_expression(in);
}

ast::TtlRule read_ttl_rule(Cursor& in) {
  using Action = ast::TtlRule::Action;
  static constexpr Keyword<Action> kMoves[] = {{"TO DISK", Action::to_disk}, {"TO VOLUME", Action::to_volume}};
  ast::TtlRule rule;
  rule.deadline = read_expression(in);
  if (const auto move = in.accept(kMoves)) {
    rule.action = *move;
    rule.destination = in.string("a name in quotes");
  } else if (in.accept("RECOMPRESS")) {
    rule.action = Action::recompress;
    rule.codecs = read_codecs(in);
  } else if (in.accept("GROUP BY")) {
    rule.action = Action::group_by;
    rule.group_by = read_list(in, read_expression);
    if (in.accept("SET")) rule.assignments = read_assignments(in);
  } else {
    in.accept("DELETE");
  }
  if (in.accept("WHERE")) rule.where = read_expression(in);
  return rule;
}

void read_key(Cursor& in, ast::ExpressionPtr& key) {
  if (key) in.reject("the table already has this key");
  // Look for DESC among the columns of the key before it can be taken for a syntax error.
  for (size_t ahead = 1; in.at("(") && in.at_name(ahead); ahead += 2) {
    if (in.at("DESC", ahead + 1)) in.refuse("A key in descending order");
    if (!in.at(",", ahead + 1)) break;
  }
  key = read_expression(in);
  if (in.at("DESC")) in.refuse("A key in descending order");
  if (in.at("ASC")) in.take();
}

// ENGINE and the clauses after it, which may come in any order.
void accept_engine(Cursor& in, ast::Engine& engine) {
  while (true) {
    if (engine.name.empty() && in.accept("ENGINE")) {
      in.accept("=");
      engine.name = in.name("the name of an engine");
      if (in.accept("(")) engine.arguments = read_until(in, ")");
    } else if (in.accept("PARTITION BY")) {
      read_key(in, engine.partition_by);
    } else if (in.accept("PRIMARY KEY")) {
      read_key(in, engine.primary_key);
    } else if (in.accept("ORDER BY")) {
      read_key(in, engine.order_by);
    } else if (in.accept("SAMPLE BY")) {
      read_key(in, engine.sample_by);
    } else if (engine.ttl.empty() && in.accept("TTL")) {
      engine.ttl = read_ttl(in);
    } else if (engine.settings.empty() && in.accept("SETTINGS")) {
      engine.settings = read_settings(in);
    } else {
      return;
    }
  }
}

// A Distributed table can take them from its shards.
bool lacks_columns(const ast::CreateTable& create) {
  return create.columns.empty() && create.engine.name != "Distributed";
}

// After the opening bracket.
void read_elements(Cursor& in, ast::CreateTable& create) {
  ast::Expressions key_columns;
  do {
    if (in.at(")") && !create.columns.empty()) break;
    if (in.at("FOREIGN KEY")) in.refuse("FOREIGN KEY");
    // These words are the names of columns when only a type follows them.
    const bool is_column = in.at_any({",", ")", "DEFAULT"}, 2);
    if (in.accept("PRIMARY KEY")) {
      read_key(in, create.engine.primary_key);
    } else if (!is_column && in.accept("INDEX")) {
      create.indexes.push_back(read_index(in, in.name("the name of an index")));
    } else if (!is_column && in.accept("CONSTRAINT")) {
      create.constraints.push_back(read_constraint(in));
    } else if (!is_column && in.accept("PROJECTION")) {
      create.projections.push_back(read_projection(in));
    } else {
      create.columns.push_back(read_column_definition(in));
      if (in.accept("PRIMARY KEY")) key_columns.push_back(ast::make_identifier(create.columns.back().name));
    }
  } while (in.accept(","));
  if (!key_columns.empty()) {
    if (create.engine.primary_key) in.reject("the table already has a PRIMARY KEY");
    create.engine.primary_key =
        key_columns.size() == 1 ? key_columns[0] : in.operation("tuple", std::move(key_columns));
  }
  in.expect(")");
}

void accept_comment(Cursor& in, std::string& comment) {
  if (in.accept("COMMENT")) comment = in.string("a comment in quotes");
}

// After AS.
void read_origin(Cursor& in, ast::CreateTable& create) {
  if (create.kind == ast::CreateTable::Kind::view) in.keep_open_parameters();
  if (create.kind != ast::CreateTable::Kind::table || at_bracketed_query(in)) {
    create.as_select = read_query(in);
  } else if (in.at("(", 1)) {
    create.as_function = read_call(in, in.name("a table function"));
  } else {
    create.as_table = read_table_name(in);
    accept_engine(in, create.engine);
  }
}

void read_create_table(Cursor& in, ast::CreateTable& create, ast::Statement& statement) {
  if (create.mode == Mode::create && in.accept("IF NOT EXISTS")) create.mode = Mode::if_not_exists;
  create.name = read_table_name(in);
  if (in.accept("UUID")) create.uuid = in.string("the UUID in quotes");
  accept_cluster(in, statement);
  in.refuse_any({"REFRESH", "CLONE AS"}, "CREATE with ");
  const bool materialized = create.kind == ast::CreateTable::Kind::materialized_view;
  if (materialized && in.accept("TO")) create.to = read_table_name(in);
  if (in.accept("(")) read_elements(in, create);
  if (create.kind != ast::CreateTable::Kind::view) accept_engine(in, create.engine);
  create.populate = materialized && in.accept("POPULATE");
  in.refuse_any({"DEFINER", "SQL SECURITY"}, "CREATE with ");
  accept_comment(in, create.comment);
  create.empty = in.at("EMPTY AS") && in.accept("EMPTY");
  if (in.accept("AS")) {
    read_origin(in, create);
  } else if (create.kind != ast::CreateTable::Kind::table || lacks_columns(create)) {
    in.fail();
  }
  accept_comment(in, create.comment);
}

void read_create_database(Cursor& in, ast::Statement& statement) {
  auto& create = statement.node.emplace<ast::CreateDatabase>();
  create.if_not_exists = in.accept("IF NOT EXISTS");
  create.name = in.name("a database name");
  accept_cluster(in, statement);
  if (in.at("ENGINE")) accept_engine(in, create.engine);
  in.refuse_any({"TABLE OVERRIDE"});
  accept_comment(in, create.comment);
}

}  // namespace

void read_create(Cursor& in, Mode mode, ast::Statement& statement) {
  in.refuse_any(
      {"DICTIONARY", "FUNCTION", "ROW POLICY", "POLICY", "QUOTA", "SETTINGS PROFILE", "PROFILE", "NAMED COLLECTION",
       "LIVE VIEW", "WINDOW VIEW", "WORKLOAD", "RESOURCE", "UNIQUE INDEX", "DEFINER", "SQL SECURITY"},
      "CREATE ");
  if (mode == Mode::create && in.accept("DATABASE")) return read_create_database(in, statement);
  if (mode == Mode::create && in.accept("INDEX")) return read_create_index(in, statement);
  auto& create = statement.node.emplace<ast::CreateTable>();
  create.mode = mode;
  create.temporary = in.accept("TEMPORARY");
  create.kind = in.expect(kTableKinds);
  read_create_table(in, create, statement);
}

ast::ColumnDefinition read_column_definition(Cursor& in) {
  ast::ColumnDefinition column;
  column.name = read_dotted_name(in, "a column name");
  read_column_properties(in, column);
  return column;
}

void read_column_properties(Cursor& in, ast::ColumnDefinition& column) {
  if (in.at_name() && !at_column_property(in)) column.type = read_type(in);
  accept_nullability(in, column);
  accept_default(in, column);
  accept_nullability(in, column);
  while (true) {
    in.refuse_any({"STATISTICS", "COLLATE", "AUTO_INCREMENT"}, "A column with ");
    if (!column.comment && in.accept("COMMENT")) {
      column.comment = in.string("a comment in quotes");
    } else if (column.codecs.empty() && in.at("CODEC")) {
      column.codecs = read_codecs(in);
    } else if (!column.ttl && in.accept("TTL")) {
      column.ttl = read_expression(in);
    } else if (column.settings.empty() && in.at("SETTINGS (")) {
      in.expect("SETTINGS (");
      column.settings = read_settings(in);
      in.expect(")");
    } else {
      return;
    }
  }
}

ast::IndexDefinition read_index(Cursor& in, std::string name) {
  ast::IndexDefinition index;
  index.name = std::move(name);
  index.expression = read_expression(in);
  in.expect("TYPE");
  index.type = read_expression(in);
  if (in.accept("GRANULARITY")) index.granularity = read_unsigned(in);
  return index;
}

ast::ConstraintDefinition read_constraint(Cursor& in) {
  ast::ConstraintDefinition constraint;
  constraint.name = in.name("the name of a constraint");
  constraint.assumed = in.accept("ASSUME");
  if (!constraint.assumed) in.expect("CHECK");
  constraint.condition = read_expression(in);
  return constraint;
}

ast::ProjectionDefinition read_projection(Cursor& in) {
  ast::ProjectionDefinition projection;
  projection.name = in.name("the name of a projection");
  in.refuse_any({"INDEX"}, "PROJECTION ... ");
  in.expect("(");
  projection.query = read_query(in);
  in.expect(")");
  in.refuse_any({"WITH SETTINGS"}, "PROJECTION ... ");
  return projection;
}

std::vector<ast::TtlRule> read_ttl(Cursor& in) {
  std::vector<ast::TtlRule> rules;
  do {
    rules.push_back(read_ttl_rule(in));
  } while (accept_comma_within_command(in));
  return rules;
}

}  // namespace varve::sql
