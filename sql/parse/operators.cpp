// Operators by precedence climbing, and aliases.
#include <algorithm>

#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using ast::ExpressionPtr;

ExpressionPtr read_above(Cursor& in, Precedence floor);

const BinaryOperator* peek_binary_operator(Cursor& in) {
  for (const BinaryOperator& candidate : kBinaryOperators) {
    if (in.at(candidate.phrase)) return in.at("IN PARTITION") && !in.at_any({")", ","}, 2) ? nullptr : &candidate;
  }
  return nullptr;
}

ExpressionPtr read_prefixed(Cursor& in) {
  if (in.at("NOT") && !in.at_any({",", ")", "AS"}, 1)) {
    in.take();
    return in.operation("not", {read_above(in, Precedence::not_)});
  }
  // The sign of a number is part of its literal.
  if (in.at_any({"-", "+"}) && !in.at(TokenKind::number, 1) && !in.at_any({"INF", "INFINITY", "NAN"}, 1)) {
    const bool negative = in.take().text == "-";
    ExpressionPtr operand = read_above(in, Precedence::unary);
    return negative ? in.operation("negate", {std::move(operand)}) : operand;
  }
  return read_operand(in);
}

// (SELECT function(*) FROM (query)).
ExpressionPtr aggregate_subquery(Cursor& in, std::string_view function, ast::QueryPtr query) {
  auto source = std::make_shared<ast::Source>();
  std::get<ast::TableSource>(source->node).subquery = std::move(query);
  auto outer = std::make_shared<ast::Query>();
  auto& select = std::get<ast::Select>(outer->node);
  select.columns = {in.call(function, {ast::make_expression({ast::Asterisk{}})})};
  select.from = std::move(source);
  in.add_level();
  return ast::make_expression({ast::Subquery{std::move(outer)}});
}

// left = ANY (query), left < ALL (query) and the like.
ExpressionPtr read_quantified(Cursor& in, std::string_view function, const ExpressionPtr& left) {
  const bool all = in.at("ALL");
  in.take();
  in.expect("(");
  ast::QueryPtr query = read_query(in);
  in.expect(")");
  if (function == "equals" || function == "notEquals") {
    const bool equals = function == "equals";
    ExpressionPtr set = equals == all ? aggregate_subquery(in, "singleValueOrNull", std::move(query))
                                      : ast::make_expression({ast::Subquery{std::move(query)}});
    return in.operation(equals ? "in" : "notIn", {left, std::move(set)});
  }
  const bool greater = function.starts_with("greater");
  return in.operation(function, {left, aggregate_subquery(in, greater == all ? "max" : "min", std::move(query))});
}

// ESCAPE 'c' after a pattern of LIKE. Gives the same pattern with the backslash as its escape.
ExpressionPtr read_escape(Cursor& in, const ExpressionPtr& pattern) {
  const auto* literal = pattern->as<ast::Literal>();
  if (!literal || !literal->value.is<std::string>()) in.refuse("ESCAPE after a pattern that is not a string literal");
  in.expect("ESCAPE");
  const std::string escape = in.string("a character in quotes");
  if (escape.size() != 1) in.reject("ESCAPE takes one ASCII character");
  std::string converted;
  bool is_escaped = false;
  for (const char c : literal->value.string()) {
    const bool is_wildcard = c == '%' || c == '_';
    if (is_escaped && !is_wildcard && c != escape[0]) in.reject("only %, _ and itself can follow the escape character");
    if (!is_escaped && c == escape[0]) {
      is_escaped = true;
      continue;
    }
    if (c == '\\' || (is_escaped && is_wildcard)) converted += '\\';
    converted += c;
    is_escaped = false;
  }
  if (is_escaped) in.reject("a pattern cannot end with its escape character");
  return ast::make_literal(std::move(converted));
}

ExpressionPtr read_binary(Cursor& in, const BinaryOperator& op, const ExpressionPtr& left) {
  in.expect(op.phrase);
  const bool compares = op.precedence == Precedence::comparison && op.phrase.size() <= 2 && op.function != "in";
  if (compares && in.at_any({"ANY (", "SOME (", "ALL ("}) && at_query(in, 2))
    return read_quantified(in, op.function, left);

  ast::Expressions operands = {left, read_above(in, op.precedence)};
  if (op.phrase.ends_with("LIKE") && in.at("ESCAPE") && in.at(TokenKind::string, 1))
    operands[1] = read_escape(in, operands[1]);
  const bool gathers = op.function == "and" || op.function == "or" || op.function == "concat";
  while (gathers && in.at(op.phrase)) {
    in.take();
    operands.push_back(read_above(in, op.precedence));
  }
  const bool prints_as_call = op.function == "concat" || op.function == "intDiv" || op.function == "match";
  return prints_as_call ? in.call(op.function, std::move(operands)) : in.operation(op.function, std::move(operands));
}

ExpressionPtr read_between(Cursor& in, const ExpressionPtr& value) {
  const bool negated = in.accept("NOT");
  in.expect("BETWEEN");
  ExpressionPtr low = read_above(in, Precedence::between);
  in.expect("AND");
  ExpressionPtr high = read_above(in, Precedence::between);
  return in.operation(negated ? "or" : "and",
                      {in.operation(negated ? "less" : "greaterOrEquals", {value, std::move(low)}),
                       in.operation(negated ? "greater" : "lessOrEquals", {value, std::move(high)})});
}

ExpressionPtr read_is(Cursor& in, const ExpressionPtr& value) {
  in.expect("IS");
  const bool negated = in.accept("NOT");
  if (in.accept("NULL") || in.accept("UNKNOWN")) return in.operation(negated ? "isNotNull" : "isNull", {value});
  if (!in.at_any({"TRUE", "FALSE"})) in.fail("a truth value");
  return in.operation(negated ? "isDistinctFrom" : "isNotDistinctFrom", {value, accept_literal(in)});
}

ExpressionPtr read_ternary(Cursor& in, const ExpressionPtr& condition) {
  in.expect("?");
  ExpressionPtr then = read_expression(in);
  in.expect(":");
  return in.call("if", {condition, std::move(then), read_expression(in)});
}

// Applies to `left` the operators that bind tighter than `floor`. `begin` is where `left` began.
ExpressionPtr read_operators(Cursor& in, ExpressionPtr left, Precedence floor, size_t begin) {
  while (!in.at_any({",", ")"})) {
    if (const BinaryOperator* op = peek_binary_operator(in)) {
      if (op->precedence <= floor) break;
      left = read_binary(in, *op, left);
    } else if (floor < Precedence::unary && in.at("AT TIME ZONE")) {
      in.expect("AT TIME ZONE");
      left = in.call("toTimeZone", {left, read_above(in, Precedence::unary)});
    } else if (floor < Precedence::between && in.at_any({"BETWEEN", "NOT BETWEEN"})) {
      in.repeat_since(begin);
      left = read_between(in, left);
    } else if (floor < Precedence::null_test && in.at("IS")) {
      left = read_is(in, left);
    } else if (floor < Precedence::ternary && in.at("?")) {
      left = read_ternary(in, left);
    } else {
      break;
    }
  }
  return left;
}

ExpressionPtr read_above(Cursor& in, Precedence floor) {
  const Cursor::Subtree subtree(in);
  const size_t begin = in.expanded_offset();
  return read_operators(in, read_prefixed(in), floor, begin);
}

}  // namespace

ExpressionPtr read_expression(Cursor& in) { return read_above(in, Precedence::lowest); }

ExpressionPtr read_aliased(Cursor& in) {
  ExpressionPtr expression = read_expression(in);
  return in.at("AS") ? ast::with_alias(expression, accept_alias(in)) : expression;
}

ExpressionPtr read_column(Cursor& in) {
  ExpressionPtr expression = read_expression(in);
  std::string alias = accept_alias(in);
  return alias.empty() ? expression : ast::with_alias(expression, std::move(alias));
}

bool at_bare_alias(Cursor& in, size_t ahead) {
  if (!in.at(TokenKind::word, ahead)) return in.at(TokenKind::quoted_name, ahead);
  // The keywords that can follow an expression or a table.
  static constexpr std::string_view kKeywords[] = {
      "ALL",   "AND",      "ANTI",  "ANY",     "ARRAY",    "AS",        "ASOF",   "BETWEEN", "COMMENT",
      "CROSS", "EXCEPT",   "FETCH", "FINAL",   "FOR",      "FORMAT",    "FROM",   "FULL",    "GLOBAL",
      "GROUP", "HAVING",   "ILIKE", "IN",      "INNER",    "INTERSECT", "INTO",   "IS",      "JOIN",
      "LEFT",  "LIKE",     "LIMIT", "LOCAL",   "NATURAL",  "NOT",       "OFFSET", "ON",      "ONLY",
      "OR",    "ORDER",    "PASTE", "PLACING", "PREWHERE", "QUALIFY",   "RIGHT",  "SAMPLE",  "SELECT",
      "SEMI",  "SETTINGS", "UNION", "USING",   "WHERE",    "WINDOW",    "WITH"};
  const std::string word = to_upper(in.peek(ahead).text);
  return !std::binary_search(std::begin(kKeywords), std::end(kKeywords), word) && !in.at("PARALLEL WITH", ahead);
}

std::string accept_alias(Cursor& in) { return in.accept("AS") || at_bare_alias(in) ? in.name("an alias") : ""; }

}  // namespace varve::sql
