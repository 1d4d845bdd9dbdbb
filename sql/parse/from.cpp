// FROM: tables, joins and ARRAY JOIN.
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

ast::SourcePtr read_table(Cursor& in) { return std::make_shared<ast::Source>(ast::Source{read_table_source(in)}); }

// The words up to and including JOIN. ClickHouse takes the strictness on either side of the kind.
bool accept_join_operator(Cursor& in, ast::Join& join) {
  if (in.accept(",")) {
    join.kind = ast::JoinKind::comma;
    return true;
  }
  if (!in.at_any({"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "PASTE", "ALL", "ANY", "SEMI", "ANTI", "ONLY",
                  "ASOF", "GLOBAL", "LOCAL", "NATURAL"})) {
    return false;
  }
  join.global = in.accept("GLOBAL");
  if (!join.global) in.accept("LOCAL");
  join.natural = in.accept("NATURAL");
  auto strictness = in.accept(kJoinStrictnesses);
  const auto kind = in.accept(kJoinKinds);
  in.accept("OUTER");
  if (!strictness) strictness = in.accept(kJoinStrictnesses);
  in.accept("OUTER");

  join.strictness = strictness.value_or(ast::JoinStrictness::unspecified);
  const bool one_sided = join.strictness == ast::JoinStrictness::semi || join.strictness == ast::JoinStrictness::anti;
  join.kind = kind.value_or(one_sided ? ast::JoinKind::left : ast::JoinKind::inner);
  if (one_sided && join.kind != ast::JoinKind::left && join.kind != ast::JoinKind::right) {
    in.reject("a SEMI or ANTI JOIN must be LEFT or RIGHT");
  }
  if (strictness && (join.kind == ast::JoinKind::cross || join.kind == ast::JoinKind::paste)) {
    in.reject("a CROSS or PASTE JOIN cannot be ANY, ALL or ASOF");
  }
  in.expect("JOIN");
  return true;
}

void read_join_condition(Cursor& in, ast::Join& join) {
  const bool has_none = join.natural || join.kind == ast::JoinKind::comma || join.kind == ast::JoinKind::cross ||
                        join.kind == ast::JoinKind::paste;
  if (has_none) return;
  if (in.accept("ON")) {
    join.on = read_aliased(in);
    return;
  }
  in.expect("USING");
  const bool in_brackets = in.accept("(");
  join.using_columns = read_list(in, read_aliased);
  if (in_brackets) in.expect(")");
}

}  // namespace

ast::TableName read_table_name(Cursor& in) {
  std::string first = in.name("a table name");
  if (!in.at(".")) return {"", std::move(first)};
  in.take();
  return {std::move(first), in.name("a table name")};
}

ast::TableSource read_table_source(Cursor& in) {
  ast::TableSource source;
  if (in.at("( VALUES")) {
    in.expect("( VALUES");
    source.function = in.call("values", read_until(in, ")"));
  } else if (in.accept("(")) {
    in.refuse_any({"EXPLAIN", "DESCRIBE", "SHOW"}, "A subquery made of ");
    source.subquery = read_query(in);
    in.expect(")");
  } else if (in.at_name() && in.at("(", 1)) {
    source.function = read_call(in, in.name("a table function"));
  } else if (in.at(".", 1) && in.at_name(2) && in.at("(", 3)) {
    source.function = read_call(in, read_dotted_name(in, "the name of a view"));
  } else if (in.at(TokenKind::string)) {
    source.name.table = in.string("a table name");
    if (source.name.table.empty()) in.reject("a name cannot be empty");
  } else {
    source.name = read_table_name(in);
  }
  source.alias = accept_alias(in);
  if (!source.alias.empty() && in.at("(")) source.column_aliases = read_names_in_brackets(in);
  source.final = in.accept("FINAL");
  if (in.accept("SAMPLE")) {
    source.sample = read_expression(in);
    if (in.accept("OFFSET")) source.sample_offset = read_expression(in);
  }
  return source;
}

ast::SourcePtr read_from(Cursor& in) {
  const Cursor::Subtree subtree(in);
  ast::SourcePtr source = read_table(in);
  while (true) {
    const bool left = in.at("LEFT ARRAY JOIN");
    if (left || in.at("INNER ARRAY JOIN")) in.take();
    if (in.accept("ARRAY JOIN")) {
      source = std::make_shared<ast::Source>(ast::Source{ast::ArrayJoin{source, read_list(in, read_column), left}});
    } else if (ast::Join join; accept_join_operator(in, join)) {
      join.left = source;
      join.right = read_table(in);
      read_join_condition(in, join);
      source = std::make_shared<ast::Source>(ast::Source{std::move(join)});
    } else {
      return source;
    }
    in.add_level();
  }
}

}  // namespace varve::sql
