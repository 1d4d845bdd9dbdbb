// SELECT, and the set operations over it.
#include <utility>

#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using SetKind = ast::SetOperation::Kind;

// Whether `name AS (` or `name (a, b) AS (` is next, with a query inside.
bool at_named_query(Cursor& in) {
  if (!in.at_name()) return false;
  size_t ahead = 1;
  if (in.at("(", ahead)) {
    do {
      ahead += 2;
    } while (in.at_name(ahead - 1) && in.at(",", ahead));
    if (!in.at(")", ahead++)) return false;
  }
  return in.at_any({"AS (", "AS MATERIALIZED ("}, ahead);
}

ast::WithItem read_with_item(Cursor& in) {
  ast::WithItem item;
  if (!at_named_query(in)) {
    item.expression = read_column(in);
    item.name = item.expression->alias;
    return item;
  }
  item.name = in.name("a name");
  if (in.at("(")) item.column_aliases = read_names_in_brackets(in);
  in.expect("AS");
  in.accept("MATERIALIZED");  // A hint, on which ClickHouse does not act by default either.
  in.expect("(");
  item.query = read_query(in);
  in.expect(")");
  return item;
}

// After a comma, FROM ends the list unless it is used as the name of a column.
bool at_end_of_columns(Cursor& in) {
  if (in.at(TokenKind::end) || in.at_any({";", ")"})) return true;
  return in.at("FROM") && (at_bare_alias(in, 1) || in.at_any({"(", "{", "FORMAT ("}, 1));
}

void read_columns(Cursor& in, ast::Select& select) {
  if (in.at("DISTINCT ON (")) {
    in.expect("DISTINCT ON (");
    select.limit_by = read_list(in, read_aliased);
    in.expect(")");
    select.limit_by_count = ast::make_literal(uint64_t{1});
  } else if (in.at_any({"DISTINCT", "ALL"}) && !in.at_any({",", "FROM", "AS"}, 1) && !in.at(TokenKind::end, 1)) {
    select.distinct = in.at("DISTINCT");
    in.take();
  }
  if (in.at("TOP") && (in.at(TokenKind::number, 1) || in.at("(", 1))) {
    in.take();
    const bool in_brackets = in.accept("(");
    select.limit = ast::make_literal(read_unsigned(in));
    if (in_brackets) in.expect(")");
    select.with_ties = in.accept("WITH TIES");
  }
  if (at_end_of_columns(in)) in.fail("an expression");
  do {
    select.columns.push_back(read_column(in));
  } while (in.accept(",") && !at_end_of_columns(in));
}

ast::Expressions read_grouping_set(Cursor& in) {
  return in.accept("(") ? read_until(in, ")") : ast::Expressions{read_aliased(in)};
}

void read_group_by(Cursor& in, ast::Select& select) {
  if (in.at_any({"ROLLUP (", "CUBE ("})) {
    select.grouping = in.at("CUBE") ? ast::Grouping::cube : ast::Grouping::rollup;
    in.take();
    select.group_by = read_grouping_set(in);
  } else if (in.accept("GROUPING SETS (")) {
    select.grouping = ast::Grouping::sets;
    select.grouping_sets = read_list(in, read_grouping_set);
    in.expect(")");
  } else if (in.accept("ALL")) {
    select.grouping = ast::Grouping::all;
  } else {
    select.group_by = read_list(in, read_aliased);
  }
}

void read_grouping_modifiers(Cursor& in, ast::Select& select) {
  if (!in.at("WITH")) return;
  if (const auto grouping = in.accept(kGroupings)) {
    if (select.grouping != ast::Grouping::plain) in.refuse("ROLLUP or CUBE together with another kind of grouping");
    select.grouping = *grouping;
  }
  select.with_totals = in.accept("WITH TOTALS");
}

ast::NamedWindow read_named_window(Cursor& in) {
  std::string name = in.name("the name of a window");
  in.expect("AS");
  return {std::move(name), read_window(in)};
}

ast::ExpressionPtr read_interpolated(Cursor& in) {
  const std::string column = read_dotted_name(in, "a column name");
  return ast::with_alias(in.accept("AS") ? read_expression(in) : ast::make_identifier(column), column);
}

void read_order_by(Cursor& in, ast::Select& select) {
  const bool begins_with_all = in.at("ALL");
  select.order_by = read_list(in, read_order_item);
  select.order_by_all =
      begins_with_all && select.order_by.size() == 1 && select.order_by[0].expression->as<ast::Identifier>();
  if (!in.accept("INTERPOLATE")) return;
  select.interpolate.emplace();
  if (!in.accept("(")) return;
  select.interpolate = read_list(in, read_interpolated);
  in.expect(")");
}

// After LIMIT. Returns whether this was a LIMIT BY, which an ordinary LIMIT may follow.
bool read_limit(Cursor& in, ast::Select& select) {
  ast::ExpressionPtr count = read_aliased(in);
  ast::ExpressionPtr offset;
  if (in.accept(",")) {
    offset = std::exchange(count, read_aliased(in));
  } else if (in.accept("OFFSET")) {
    offset = read_aliased(in);
  }
  if (in.accept("BY")) {
    if (select.limit_by_count) in.reject("a SELECT takes only one LIMIT BY or DISTINCT ON");
    select.limit_by_count = std::move(count);
    select.limit_by_offset = std::move(offset);
    if (!in.accept("ALL")) select.limit_by = read_list(in, read_aliased);
    return true;
  }
  if (select.limit) in.reject("a SELECT cannot have both TOP and LIMIT");
  select.limit = std::move(count);
  select.offset = std::move(offset);
  select.with_ties = in.accept("WITH TIES");
  return false;
}

void read_limits(Cursor& in, ast::Select& select) {
  while (in.accept("LIMIT") && read_limit(in, select)) {
  }
  const auto accept_rows = [&] { return in.accept("ROWS") || in.accept("ROW"); };
  if (!select.offset && in.accept("OFFSET")) {
    select.offset = read_aliased(in);
    accept_rows();
  }
  if (select.limit || !(in.accept("FETCH FIRST") || in.accept("FETCH NEXT"))) return;
  select.limit = read_aliased(in);
  if (!accept_rows()) in.fail();
  select.with_ties = in.accept("WITH TIES");
  if (!select.with_ties) in.expect("ONLY");
}

// `head` has only a WITH, if anything.
ast::QueryPtr read_select(Cursor& in, ast::Select head) {
  auto query = std::make_shared<ast::Query>(std::move(head));
  auto& select = std::get<ast::Select>(query->node);
  if (in.at("FROM") && in.accept("FROM")) select.from = read_from(in);
  in.expect("SELECT");
  read_columns(in, select);
  if (!select.from && in.accept("FROM")) select.from = read_from(in);
  if (!select.from) in.refuse_any({"ARRAY JOIN", "LEFT ARRAY JOIN"}, "Without FROM, ");
  if (in.accept("PREWHERE")) select.prewhere = read_column(in);
  if (in.accept("WHERE")) select.where = read_column(in);
  if (in.accept("GROUP BY")) read_group_by(in, select);
  read_grouping_modifiers(in, select);
  if (in.accept("HAVING")) select.having = read_aliased(in);
  if (in.accept("WINDOW")) select.windows = read_list(in, read_named_window);
  if (in.accept("QUALIFY")) select.qualify = read_aliased(in);
  if (in.accept("ORDER BY")) read_order_by(in, select);
  read_limits(in, select);
  if (in.accept("SETTINGS")) select.settings = read_settings(in);
  in.add_level();
  return query;
}

ast::QueryPtr read_term(Cursor& in) {
  const Cursor::Subtree subtree(in);
  if (!in.at("(")) return read_select(in, accept_with(in));
  in.take();
  ast::QueryPtr query = read_query(in);
  in.expect(")");
  return query;
}

// The operators of one precedence after `left`: INTERSECT if `tight`, and otherwise UNION and EXCEPT.
ast::QueryPtr read_set_operations(Cursor& in, ast::QueryPtr left, bool tight) {
  ast::SetOperation* open = nullptr;  // The operation in `left`, while it can take more inputs.
  while (tight ? in.at("INTERSECT") : in.at_any({"UNION", "EXCEPT"})) {
    const SetKind kind = in.expect(kSetOperations);
    const auto mode = in.accept(kSetModes).value_or(ast::SetOperation::Mode::unspecified);
    if (!open || open->kind != kind || open->mode != mode) {
      auto combined = std::make_shared<ast::Query>();
      open = &combined->node.emplace<ast::SetOperation>(ast::SetOperation{kind, mode, {left}});
      left = std::move(combined);
      in.add_level();
    }
    // The inputs of one operation stand side by side, so each adds a level only to itself.
    const Cursor::Subtree subtree(in);
    open->inputs.push_back(tight ? read_term(in) : read_set_operations(in, read_term(in), true));
    in.add_level();
  }
  return left;
}

}  // namespace

ast::Select accept_with(Cursor& in) {
  ast::Select head;
  if (!in.accept("WITH")) return head;
  head.recursive = in.at("RECURSIVE") && at_bare_alias(in, 1) && in.accept("RECURSIVE");
  do {
    head.with.push_back(read_with_item(in));
  } while (in.accept(",") && !in.at("SELECT"));
  return head;
}

ast::QueryPtr read_query_with(Cursor& in, ast::Select head) {
  return head.with.empty() ? read_query(in) : read_query_after(in, read_select(in, std::move(head)));
}

bool at_query(Cursor& in, size_t ahead) {
  if (in.at("FROM", ahead)) return at_bare_alias(in, ahead + 1) || in.at("(", ahead + 1);
  return in.at_any({"SELECT", "WITH"}, ahead) && !in.at_any({",", ")"}, ahead + 1);
}

bool at_bracketed_query(Cursor& in) {
  size_t ahead = 0;
  while (in.at("(", ahead)) ++ahead;
  return at_query(in, ahead);
}

ast::QueryPtr read_query(Cursor& in) { return read_query_after(in, read_term(in)); }

ast::QueryPtr read_query_after(Cursor& in, ast::QueryPtr first) {
  return read_set_operations(in, read_set_operations(in, std::move(first), true), false);
}

}  // namespace varve::sql
